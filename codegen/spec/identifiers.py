"""Which names a spec may use."""

import keyword
import re

from ..limits import MAX_NAME_LENGTH
from ..problems import error_at


def check_name(name: str, what: str, line: int) -> None:
    if keyword.iskeyword(name):
        raise error_at(line, f"{what} '{name}' is a Python keyword")
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name):
        raise error_at(line, f"{what} '{name}' must be ASCII letters, digits and _, letter first")
    if len(name) > MAX_NAME_LENGTH:
        raise error_at(line, f"{what} '{name[:20]}...' has over {MAX_NAME_LENGTH} characters")
