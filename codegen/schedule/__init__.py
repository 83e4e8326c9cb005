"""What a kernel loads and stores, and in which passes it computes."""
