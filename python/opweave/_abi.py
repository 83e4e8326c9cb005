"""Makes Operations from a library's table.

Built packs use `open_pack`, `builtins`, `define` and `PLAIN_TYPES`, and an Operation's `run`,
`call` and `call_with_lists`, so those must stay as they are. A pack of any version imports
`PLAIN_TYPES` and then calls `open_pack` before all else, which is how one of another version is
refused.
"""

import ast
import functools
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from . import _core, _frameworks
from ._calls import Calls
from ._operation import OWN_TYPES, DType, Gradient, Operation, Parameter, Program, Rank
from ._operation import builtins as builtins
from ._outlines import declared_results

# In a built pack's folder.
LIBRARY = "libops.so"
CUDA_SOURCES = "sources"
DIGEST = "digest"
SPEC = "ops.yaml"

PLAIN_TYPES = OWN_TYPES - {list, tuple}  # As an operand, those must be converted first.
_CALLS = Calls()
_REBUILD = "rebuild it, with `pip install` in its project or `opweave.load` on its spec"


def open_pack(version: int, package: str, *place: str) -> dict[str, Operation]:
    """Every version has the first two arguments. Here the module's name and a file follow."""
    _check_version(version, package)
    module, file = place
    folder = Path(file).absolute().parent
    try:
        _check_version(_core._library_version(bytes(folder / LIBRARY)), package)
        digest = (folder / DIGEST).read_text().strip()
        spec = (folder / SPEC).read_bytes()
    except OSError as error:
        remedy = "install it again, by running `pip install` in its project"
        raise ImportError(f"the pack {package} cannot be opened ({error}); {remedy}") from None

    def run_body(op: Operation, arguments: tuple[Any, ...]) -> Any:
        if op.composition:
            return op.composition(_CALLS, *arguments)
        return op.shape_rule and declared_results(op, arguments)

    try:
        ops = _open(folder / LIBRARY, run_body, spec, package=package, module=module, digest=digest)
    except ImportError as error:
        remedy = f"upgrade opweave, or {_REBUILD}"
        raise ImportError(f"the pack {package} cannot be opened ({error}); {remedy}") from None
    _frameworks.announce(ops.values())
    return ops


def open_builtins() -> dict[str, Operation]:
    library = Path(_core.__file__)
    digest = f"{library.stat().st_mtime_ns:x}"
    return _open(library, _call_binding, None, package="opweave", module="opweave", digest=digest)


def _call_binding(op: Operation, arguments: tuple[Any, ...]) -> Any:
    binding, count = getattr(_core, op.name), op.positional_count
    positional = arguments[0] if op.parameters[0].is_variadic else arguments[:count]
    if count == len(arguments):
        return binding(*positional)
    return binding(*positional, **dict(zip(op.names[count:], arguments[count:], strict=True)))


def call_builtin(name: str, /, *positional: Any, **keywords: Any) -> Any:
    """For a call that a binding has refused. NotImplemented unless an adapter has a use for it."""
    is_first_foreign = bool(positional) and _frameworks.adapts(positional[0])
    if not (is_first_foreign or _frameworks.holds_foreign((*positional, *keywords.values()))):
        return NotImplemented
    op = builtins()[name]
    is_known = is_first_foreign and op.parameters[0].is_array
    out = keywords.pop("out", None) if op.has_out else None
    arguments = op.bind([positional] if op.parameters[0].is_variadic else positional, keywords)
    if not (is_known or _frameworks.is_for_adapter(op, (*arguments, out))):
        return NotImplemented
    results = _frameworks.call(op, (*arguments, out))
    if op.output_count == 1:
        return results
    namespace, dot, own = name.rpartition(".")
    named = getattr(_core, f"{namespace}{dot}{own.title().replace('_', '')}Result", None)
    return named(*results) if named else results


def define(
    op: Operation,
    *,
    composition: Program | None = None,
    obstacle: str | None = None,
    complex_obstacle: str | None = None,
    kernels: Sequence[Operation] = (),
    cotangents: Sequence[int] = (),
    outputs: Mapping[str, int] | None = None,
    sources: Sequence[Sequence[str]] = (),
    rules: Mapping[str, Program] | None = None,
    results_read: Sequence[int] = (),
    recomputes: bool = False,
    shape: Program | None = None,
    result_dtype: Program | None = None,
    autocast: str | None = None,
    scans: bool = False,
    ranks: Mapping[str, tuple[int, bool]] | None = None,
    batched: Program | None = None,
) -> None:
    op.composition, op.batched, op.scans = composition, batched, scans
    op.ranks = {name: Rank(*rank) for name, rank in (ranks or {}).items()}
    op.autocast = autocast
    op.shape_rule, op.dtype_rule = shape, result_dtype
    numbers = tuple(tuple(map(op.names.index, own)) for own in sources)
    op.gradient = Gradient(
        obstacle,
        tuple(kernels),
        tuple(cotangents),
        outputs or {},
        numbers,
        rules or {},
        tuple(results_read),
        complex_obstacle,
        recomputes,
    )


def operation_of(function: object) -> Operation | None:
    """None unless it is one of opweave's ops or of a pack's."""
    name, home = getattr(function, "__name__", ""), getattr(function, "__module__", "") or ""
    for spelled in name, f"{home.rpartition('.')[2]}.{name}":
        if getattr(_core, spelled, None) is function:
            return builtins().get(spelled)
    module = sys.modules.get(home)
    ops = getattr(module, "_ops", None)
    if not isinstance(ops, dict) or getattr(module, name, None) is not function:
        return None
    # The module is a pack, or a namespace in one.
    op = ops.get(f"{home}.{name}".removeprefix(f"{getattr(module, '__package__', '')}."))
    return op if isinstance(op, Operation) else None


def _check_version(version: int, package: str) -> None:
    if version != _core._ABI_VERSION:
        raise ImportError(
            f"the pack {package} was built for opweave's ABI version {version}, but this opweave "
            f"has version {_core._ABI_VERSION}; {_REBUILD}"
        )


def _open(
    library: Path,
    run_body: Callable[[Operation, tuple[Any, ...]], Any],
    spec: bytes | None,
    **origin: str,
) -> dict[str, Operation]:
    ops: dict[str, Operation] = {}

    def body_for(name: str) -> Callable[..., Any]:
        return lambda *arguments: run_body(ops[name], arguments)

    # opweave's own CUDA sources have relative names.
    sources = "" if origin["package"] == "opweave" else f"{library.parent / CUDA_SOURCES}/"
    for fields in _core._open_library(bytes(library), os.fsencode(sources), body_for):
        fields["parameters"] = tuple(_parameter(*record) for record in fields["parameters"])
        fields.update(origin, spec=spec, siblings=ops)
        ops[fields["name"]] = Operation(**fields, call_foreign=_frameworks.call)
    return ops


@functools.cache
def _parameter(
    name: str, kind: str, dtype: DType | None, default: str | None, *traits: bool
) -> Parameter:
    return Parameter(
        name, kind, dtype, default is None, ast.literal_eval(default or "None"), *traits
    )
