"""Cache entries that processes share with no lock.

A file is the SHA-256 of its content, and then that content. It appears by one rename.
"""

import hashlib
import tempfile
from pathlib import Path

_CHECKSUM_BYTES = hashlib.sha256().digest_size


def read_checked(path: Path) -> bytes | None:
    """None if it is missing or damaged."""
    try:
        entry = path.read_bytes()
    except OSError:
        return None
    checksum, content = entry[:_CHECKSUM_BYTES], entry[_CHECKSUM_BYTES:]
    return content if hashlib.sha256(content).digest() == checksum else None


def write_checked(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix="partial-") as staging:
        partial = Path(staging, path.name)
        partial.write_bytes(hashlib.sha256(content).digest() + content)
        partial.replace(path)
