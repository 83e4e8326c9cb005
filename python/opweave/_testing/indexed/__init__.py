"""The checkers of indexed ops, and the literal reading of a formula that they go by."""
