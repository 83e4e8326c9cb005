"""Formulas, compositions and gradient rules to the IR."""
