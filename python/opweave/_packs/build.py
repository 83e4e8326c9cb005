"""Turns a project into an importable package. `opweave.load` and wheels both use this."""

import codecs
import json
import os
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

from .._abi import CUDA_SOURCES, DIGEST, LIBRARY
from .._jit.source import gather
from ..codegen.model import Spec
from ..codegen.render import render
from .compiler import BuildError, Compiler
from .project import COMPILED, INCLUDE, NATIVE, BadSpecError, Project

Progress = Callable[[int, int], None]  # Steps done, and steps in all.
Job = tuple[Path, list[str]]  # A source and its flags.


def build(project: Project, scratch: Path, progress: Progress = lambda *_: None) -> Path:
    """Return the package's folder, which has its name and lies within `scratch`."""
    spec = project.load_spec()
    if not spec.is_pack:
        raise BadSpecError(f"{project.spec_path}: a pack needs a `package` name of its own")
    compiler = Compiler(scratch)
    files = {path: text.encode() for path, text in render(spec).items()}
    generated, package = scratch / "generated", scratch / "built" / spec.package
    write_files(generated, files)

    write_files(package, {Path(p.name): files[p] for p in files if p.parent.name == "python"})
    write_files(package, {Path("py.typed"): b"", Path(DIGEST): project.digest.encode()})
    write_files(package / CUDA_SOURCES, _cuda_sources(files))

    # The longest first, so that no core is left waiting for one at the end.
    kernels = sorted(generated.glob("cpu/*.cpp"), key=lambda path: -path.stat().st_size)
    jobs = _native_jobs(project, spec, scratch)
    jobs += [(k, compiler.kernel_flags(isa)) for k in kernels for isa in compiler.instruction_sets]
    jobs.append((generated / "table/table.cpp", []))
    objects = [scratch / f"{number}.o" for number in range(len(jobs))]
    includes = [f"-I{generated}", f"-I{generated / 'table'}"]

    pool = ThreadPoolExecutor(_core_count())
    try:
        progress(0, len(jobs))
        running = [
            pool.submit(compiler.compile, source, includes + flags, target)
            for (source, flags), target in zip(jobs, objects, strict=True)
        ]
        for done, job in enumerate(as_completed(running), start=1):
            job.result()
            progress(done, len(jobs))
    except BaseException:
        compiler.stop()
        raise
    finally:
        pool.shutdown(cancel_futures=True)
    compiler.link(objects, package / LIBRARY)
    return package


def write_files(folder: Path, files: Mapping[Path, bytes]) -> None:
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content)


def _cuda_sources(generated: Mapping[Path, bytes]) -> dict[Path, bytes]:
    """With the headers that they were generated for, which a later opweave may have changed."""

    def read(name: str) -> bytes:
        return generated.get(Path(name)) or (INCLUDE / name).read_bytes()

    files: dict[Path, bytes] = {}
    for path in generated:
        if path.suffix == ".cu":
            source = gather(str(path), read)
            files |= {path: source.text} | {Path(name): text for name, text in source.headers}
    return files


def _native_jobs(project: Project, spec: Spec, scratch: Path) -> list[Job]:
    needy = next((op for op in spec.ops if op.entry.native), None)
    if needy is None:
        return []
    folder = project.spec_path.parent
    for path, content in project.native.items():
        # Messages then name the user's own file.
        origin = f"#line 1 {json.dumps(str(folder / path), ensure_ascii=False)}\n"
        write_files(scratch, {path: os.fsencode(origin) + content.removeprefix(codecs.BOM_UTF8)})
    if jobs := [(scratch / path, ["-Wall"]) for path in project.native if path.suffix in COMPILED]:
        return jobs
    raise BuildError(f"'{needy.name}' is a native op, but {folder / NATIVE} has no .cpp file")


def _core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
