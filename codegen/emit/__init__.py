"""What the templates lay out: C++, CUDA, Python, tests and pages."""
