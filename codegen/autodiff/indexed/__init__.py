"""The gradient of a system of equations, which is another system."""
