"""The checkers of indexed ops, and the calls that they make."""
