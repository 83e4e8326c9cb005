"""Text as a literal in generated code."""

import json


def quoted(text: object) -> str:
    """A string literal that means the same in C++ and Python."""
    return json.dumps(str(text), ensure_ascii=False)
