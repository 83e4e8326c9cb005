"""Spells an indexed kernel in C++: its loops, and the tables that the runtime reads."""
