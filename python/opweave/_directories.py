"""Where opweave keeps what it compiles."""

import os
from pathlib import Path


def cache_directory(name: str) -> Path:
    user_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(os.environ.get("OPWEAVE_CACHE_DIR") or Path(user_cache, "opweave"), name).absolute()
