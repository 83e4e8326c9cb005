"""A composition, or the gradient rule of a composed or native op, as a program of calls."""
