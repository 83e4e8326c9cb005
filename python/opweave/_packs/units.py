"""Divides a pack's C++ into what is compiled at one time."""

import codecs
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from ..codegen.emit.model import Spec
from ..codegen.emit.render import render
from .compiler import BuildError, Compiler
from .project import COMPILED, NATIVE, Project, digest_of

Files = Mapping[Path, bytes]
_SOURCE = Path("unit.cpp")


@dataclass(frozen=True)
class Unit:
    """With opweave's own headers and the compiler, this decides an object file."""

    label: str  # For messages.
    source: Path
    files: Files  # The source, and all that it may include.
    flags: list[str]

    @property
    def digest(self) -> str:
        return digest_of([((self.source, self.flags), b""), *self.files.items()])

    @property
    def size(self) -> int:
        return sum(map(len, self.files.values()))


def rendered(spec: Spec, *folders: str) -> dict[Path, bytes]:
    return {path: text.encode() for path, text in render(spec, *folders).items()}


def kernel_units(spec: Spec, compiler: Compiler, isas: list[str]) -> list[Unit]:
    """One for each op and its gradient, so that an edit leaves the others as they were."""
    units = []
    for op in spec.ops:
        if op.kernel:
            files = rendered(Spec(spec.package, (op,)), "cpu", "formulas")
            lines = (f'#include "{path}"\n' for path in files if path.suffix == ".cpp")
            files[_SOURCE] = "".join(lines).encode()
            units += [Unit(op.name, _SOURCE, files, compiler.kernel_flags(isa)) for isa in isas]
    # The longest first, so that no core is left waiting for one at the end.
    return sorted(units, key=lambda unit: -unit.size)


def table_unit(generated: Files, compiler: Compiler, only_isa: str | None) -> Unit:
    lines = ['#include "table/table.cpp"']
    if only_isa:  # Its kernels then stand in for those of every instruction set.
        each = " ".join(f"F({only_isa}, x)" for _ in compiler.instruction_sets)
        macro = "OPWEAVE_EACH_ISA"
        lines[:0] = ['#include "cpu/isa.h"', f"#undef {macro}", f"#define {macro}(F, x) {each}"]
    files = {path: content for path, content in generated.items() if path.parts[0] == "table"}
    files[_SOURCE] = "\n".join(lines).encode()
    return Unit("the table of ops", _SOURCE, files, [])


def native_units(project: Project, spec: Spec, generated: Files) -> list[Unit]:
    needy = next((op for op in spec.ops if op.entry.native), None)
    if needy is None:
        return []
    folder = project.spec_path.parent
    files = {Path("native.h"): generated[Path("table/native.h")]}
    for path, content in project.native.items():
        # Messages then name the user's own file.
        origin = f"#line 1 {json.dumps(str(folder / path), ensure_ascii=False)}\n"
        files[path] = os.fsencode(origin) + content.removeprefix(codecs.BOM_UTF8)
    if sources := [path for path in project.native if path.suffix in COMPILED]:
        return [Unit(path.name, path, files, ["-Wall"]) for path in sources]
    raise BuildError(f"'{needy.name}' is a native op, but {folder / NATIVE} has no .cpp file")
