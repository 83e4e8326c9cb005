"""The literal reading of an indexed formula: what it would give in Python, worked out in NumPy."""
