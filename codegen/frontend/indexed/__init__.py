"""From an indexed formula to a system of equations."""
