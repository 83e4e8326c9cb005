"""Which template makes which file."""

from collections.abc import Iterator
from pathlib import Path

import jinja2

from . import cpp_api, description, dtypes, text
from .model import Spec
from .output import BANNER
from .primitives import PRIMITIVES, REDUCTIONS

TEMPLATES = Path(__file__).parent.parent / "templates"

_ONCE = (
    "sources.cmake",
    "cpp/ops.h",
    "bindings/module.cpp",
    "python/_core.pyi",
    "tests/described/__init__.py",
    "docs/index.md",
)


def render(spec: Spec) -> dict[Path, str]:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    for module in (cpp_api, description, text):
        environment.filters.update({name: getattr(module, name) for name in module.__all__})
    environment.globals.update(spec=spec, all_dtypes=dtypes.ALL)
    files = {}
    for path, template, context in _plan(spec):
        banner = f"{BANNER} from the spec and templates/{template}.j2. Do not edit."
        files[Path(path)] = environment.get_template(f"{template}.j2").render(
            context, banner=banner
        )
    return dict(sorted(files.items()))


def _plan(spec: Spec) -> Iterator[tuple[str, str, dict[str, object]]]:
    for path in _ONCE:
        yield path, path, {}
    for group, ops in spec.groups.items():
        context: dict[str, object] = {"group": group, "ops": ops}
        yield f"cpp/{group}.cpp", "cpp/group.cpp", context
        yield f"bindings/{group}_ops.cpp", "bindings/group.cpp", context
        yield f"tests/described/{group}.py", "tests/described/group.py", context
        yield f"tests/test_{group}_ops.py", "tests/group.py", context
    for group, owners in spec.kernel_groups.items():
        context = {"group": group, "ops": owners}
        yield f"formulas/{group}.h", "formulas/group.h", context
        yield f"cpu/{group}.cpp", "cpu/group.cpp", context
        yield f"cuda/{group}.cu", "cuda/group.cu", context
    for op in spec.ops:
        yield f"docs/{op.name}.md", "docs/op.md", {"op": op}
    if spec.package == "opweave":
        page = "docs/formula-primitives.md"
        yield page, page, {"primitives": PRIMITIVES, "reductions": REDUCTIONS}
