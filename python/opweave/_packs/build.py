"""Turns a project into an importable package. `opweave.load` and wheels both use this."""

import os
import pickle
import sys
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from functools import partial
from pathlib import Path

from .._abi import CUDA_SOURCES, DIGEST, LIBRARY, SPEC
from .._checked_files import read_checked, write_checked
from .._jit.source import gather
from ..codegen.compiler import own_entries
from .compiler import Compiler
from .project import INCLUDE, BadSpecError, Project, digest_of, digest_of_opweave
from .units import Unit, kernel_units, native_units, rendered, table_unit

Progress = Callable[[int, int], None]  # Units compiled, and units in all.


def _unreported(compiled: int, in_all: int) -> None:
    pass


def build(
    project: Project,
    scratch: Path,
    only_isa: str | None = None,
    store: Path | None = None,
    progress: Progress = _unreported,
) -> Path:
    """Return the package's folder, which has its name and lies within `scratch`.

    Object files are kept in `store` for later builds, and those found there are not compiled again.
    """
    # Reading opweave's own spec again would be most of the time that an edit takes.
    entries_file = f"{digest_of_opweave()}.{sys.implementation.cache_tag}.entries"
    kept_entries = read_checked(store / entries_file) if store else None
    spec = project.load_spec(pickle.loads(kept_entries) if kept_entries else None)
    if not spec.is_pack:
        raise BadSpecError(f"{project.spec_path}: a pack needs a `package` name of its own")
    for omission in spec.omissions:
        print(f"{project.spec_path}:{omission}", file=sys.stderr)
    compiler = Compiler(scratch)
    files = rendered(spec, "python", "table", "cuda", "formulas")
    package = scratch / "built" / spec.package
    write_files(package, {Path(p.name): files[p] for p in files if p.parent.name == "python"})
    write_files(package, {Path("py.typed"): b"", Path(DIGEST): project.digest.encode()})
    write_files(package, {Path(SPEC): project.spec_text})
    write_files(package / CUDA_SOURCES, cuda_sources(files))

    units = [
        *native_units(project, spec, files),
        *kernel_units(spec, compiler, [only_isa] if only_isa else compiler.instruction_sets),
        table_unit(files, compiler, only_isa),
    ]
    tools = digest_of([(compiler.identity, digest_of_opweave().encode())])
    objects = {scratch / f"{tools}{unit.digest}.o": unit for unit in units}
    missing = {}
    for target, unit in objects.items():
        if store and (content := read_checked(store / target.name)):
            target.write_bytes(content)
        else:
            missing[target] = unit
    _run_all(compiler, [partial(_compile, compiler, *item) for item in missing.items()], progress)
    _run_all(compiler, [partial(compiler.link, list(objects), package / LIBRARY)], _unreported)
    if store:
        for target in missing:
            write_checked(store / target.name, target.read_bytes())
        if not kept_entries:
            write_checked(store / entries_file, pickle.dumps(own_entries()))
    return package


def _compile(compiler: Compiler, target: Path, unit: Unit) -> None:
    folder = target.with_suffix("")
    write_files(folder, unit.files)
    compiler.compile(folder / unit.source, [f"-I{folder}", *unit.flags], target, unit.label)


def _run_all(compiler: Compiler, jobs: Sequence[Callable[[], None]], progress: Progress) -> None:
    """In other threads, even one job: an interrupt within Popen would lose the new process."""
    pool = ThreadPoolExecutor(_core_count())
    try:
        progress(0, len(jobs))
        pending = {pool.submit(job) for job in jobs}
        while pending:
            # A wait with no end would miss an interrupt that another thread received.
            done, pending = wait(pending, timeout=0.2, return_when=FIRST_COMPLETED)
            for job in done:
                job.result()
            if done:
                progress(len(jobs) - len(pending), len(jobs))
    except BaseException:
        compiler.stop()
        raise
    finally:
        pool.shutdown(cancel_futures=True)


def write_files(folder: Path, files: Mapping[Path, bytes]) -> None:
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content)


def cuda_sources(generated: Mapping[Path, bytes]) -> dict[Path, bytes]:
    """With the headers that they were generated for, which a later opweave may have changed."""

    def read(name: str) -> bytes:
        return generated.get(Path(name)) or (INCLUDE / name).read_bytes()

    files: dict[Path, bytes] = {}
    for path in generated:
        if path.suffix == ".cu":
            source = gather(str(path), read)
            files |= {path: source.text} | {Path(name): text for name, text in source.headers}
    return files


def _core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
