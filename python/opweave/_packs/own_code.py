"""The Python code that a pack's project adds to the generated package."""

from collections.abc import Iterable, Mapping
from pathlib import Path

# The generator writes the package's `__init__`, which then takes the names of this module.
_OWN_INIT = "_own"
_TAKE_NAMES = f"\nfrom .{_OWN_INIT} import *\n"
# What `import *` leaves behind.
_TAKE_THE_REST = f"""
from . import {_OWN_INIT}

_public = getattr({_OWN_INIT}, "__all__", [n for n in vars({_OWN_INIT}) if not n.startswith("_")])
__all__ += [name for name in _public if name not in __all__]
if hasattr({_OWN_INIT}, "__version__"):
    __version__ = {_OWN_INIT}.__version__
"""


class TakenNameError(ValueError):
    pass


def read_own_files(root: Path, package: str) -> dict[Path, bytes]:
    """By their paths in the installed package. They are where any Python project has them."""
    files = {}
    for folder in root / package, root / "src" / package:
        for path in sorted(folder.rglob("*")):
            place = path.relative_to(folder)
            if path.is_file() and not any(map(_is_litter, place.parts)):
                is_init = place.with_suffix("") == Path("__init__")
                files[place.with_stem(_OWN_INIT) if is_init else place] = path.read_bytes()
    return files


def add_own_files(package: Path, files: Mapping[Path, bytes], op_names: Iterable[str]) -> None:
    """Importing a module of an op's name would replace that op, so it is refused too."""
    taken = {_module_of(name) for name in (*op_names, *(p.name for p in package.iterdir()))}
    for place in files:
        if _module_of(place.parts[0]) in taken:
            raise TakenNameError(
                f"{package.name}/{place}: the pack already has an op, a namespace or a file "
                f"named '{_module_of(place.parts[0])}'; rename one of them"
            )
    for place, content in files.items():
        (package / place).parent.mkdir(parents=True, exist_ok=True)
        (package / place).write_bytes(content)
    if Path(f"{_OWN_INIT}.py") in files:
        endings = {"__init__.py": _TAKE_NAMES + _TAKE_THE_REST, "__init__.pyi": _TAKE_NAMES}
        for name, ending in endings.items():
            with (package / name).open("a") as generated:
                generated.write(ending)


def _is_litter(name: str) -> bool:
    return name == "__pycache__" or name.startswith(".")


def _module_of(name: str) -> str:
    return name.partition(".")[0]
