"""Indexed formulas: equations over counters, and what can be proved of their subscripts."""
