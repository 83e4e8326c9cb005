"""Measures each op's error over its whole range, against the bound in its own entry."""
