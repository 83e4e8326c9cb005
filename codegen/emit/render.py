"""Which template makes which file."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

import jinja2

from ..ir import dtypes
from ..ir.primitives import PRIMITIVES, REDUCTIONS
from . import (
    alias_api,
    cpp_api,
    cpp_compositions,
    description,
    manual,
    pack_api,
    pages,
    python_compositions,
    text,
    wrapping,
)
from .model import Spec
from .output import BANNER
from .schema import schema_text

TEMPLATES = Path(__file__).parents[2] / "templates"

ABI_VERSION = 4  # As in csrc/pack/abi.h.

_File = tuple[str, str, dict[str, object]]  # Its path, its template and what that is given.

_FILTERS = (
    *(alias_api, cpp_api, cpp_compositions, description, manual, pack_api),
    *(pages, python_compositions, text, wrapping),
)
_ONLY_OPWEAVE = (
    "sources.cmake",
    "cpp/ops.h",
    "cpp/natives.cpp",
    "bindings/module.cpp",
    "bindings/docstrings.cpp",
    "python/_core.pyi",
    "python/_aliases.py",
    "python/_namespaced/__init__.py",
)
_ONCE = (
    "table/table.cpp",
    "python/_operations.py",
    "tests/described/__init__.py",
    "docs/index.md",
    "docs/dtype-support.md",
)


def render(spec: Spec, *folders: str) -> dict[Path, str]:
    """The files in these folders of `generated/`, or else all."""
    files = {}
    for path, name, context in _plan(spec):
        if folders and path.partition("/")[0] not in folders:
            continue
        banner = f"{BANNER} from the spec and templates/{name}.j2. Do not edit."
        template = _environment().get_template(f"{name}.j2")
        files[Path(path)] = template.render(context, spec=spec, banner=banner)
    if not folders:
        files[Path("ops.schema.json")] = schema_text()
    return dict(sorted(files.items()))


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        optimized=False,  # Folding constants takes longer than it saves.
        auto_reload=False,
    )
    for module in _FILTERS:
        environment.filters.update({name: getattr(module, name) for name in module.__all__})
    environment.globals.update(all_dtypes=dtypes.ALL, abi_version=ABI_VERSION)
    return environment


def _modules(spec: Spec) -> Iterator[_File]:
    """Those of the namespaces, and a pack's own. Each has a stub."""
    modules = {"": spec.top_level_ops, **spec.namespaces} if spec.is_pack else spec.namespaces
    folder = "python" if spec.is_pack else "python/_namespaced"
    template = "pack/module" if spec.is_pack else "python/_namespaced/module"
    for namespace, ops in modules.items():
        context: dict[str, object] = {"namespace": namespace, "ops": ops}
        for suffix in (".py", ".pyi"):
            yield f"{folder}/{namespace or '__init__'}{suffix}", template + suffix, context


def _plan(spec: Spec) -> Iterator[_File]:
    for path in _ONCE if spec.is_pack else _ONCE + _ONLY_OPWEAVE:
        yield path, path, {}
    yield from _modules(spec)
    if spec.is_pack:
        yield "tests/test_fresh.py", "pack/test_fresh.py", {}
    if spec.is_pack and any(op.entry.native for op in spec.ops):
        yield "table/native.h", "table/native.h", {}
    for group, ops in spec.groups.items():
        context: dict[str, object] = {"group": group, "ops": ops}
        if not spec.is_pack:
            yield f"cpp/{group}_ops.cpp", "cpp/group.cpp", context
            yield f"bindings/{group}_ops.h", "bindings/group.h", context
        yield f"table/{group}_ops.h", "table/group.h", context
        yield f"tests/described/{group}.py", "tests/described/group.py", context
        yield f"tests/test_{group}_ops.py", "tests/group.py", context
    for group, kernels in spec.kernel_groups.items():
        context = {"group": group, "kernels": kernels}
        yield f"formulas/{group}.h", "formulas/group.h", context
        yield f"cpu/{group}.cpp", "cpu/group.cpp", context
        yield f"cuda/{group}.cu", "cuda/group.cu", context
    for op in spec.ops:
        yield f"docs/{manual.page_of(op)}.md", "docs/op.md", {"op": op}
    if not spec.is_pack:
        page = "docs/formula-primitives.md"
        yield page, page, {"primitives": PRIMITIVES, "reductions": REDUCTIONS}
