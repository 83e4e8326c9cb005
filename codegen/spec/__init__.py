"""YAML to checked entries, with the line and column of each mistake."""
