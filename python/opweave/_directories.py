"""Where opweave keeps what it compiles."""

import os
from pathlib import Path

import platformdirs


def cache_directory(name: str) -> Path:
    root = os.environ.get("OPWEAVE_CACHE_DIR") or platformdirs.user_cache_dir("opweave")
    return Path(root, name).absolute()
