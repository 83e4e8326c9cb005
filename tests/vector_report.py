"""Which loops GCC vectorised, by the report that it gave during the build."""

import functools
import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
OBJECTS = ROOT / "build" / "cmake" / "CMakeFiles" / "kernels_avx2.dir"
LOOP = re.compile(
    r"Loop<(?P<functor>.*), [\w:{}]*Parts<(?P<signature>.*?\)) ?>.*::run(?P<form>_\w+(<.*>)?)? \("
)


def float_loops(report):
    """Whether the loop of each functor that takes or gives a real float was vectorised."""
    # A loop over chunks or lines is never vectorised, and a copy or a memset leaves no other.
    inner_loops = set(re.findall(r"(\S+) optimized: loop vectorized", report))
    loops = {}
    for function in report.split(";; Function ")[1:]:
        loop = LOOP.search(function)
        if loop and re.search("float|double", loop["signature"]) and "Complex" not in loop[0]:
            scalar = re.findall(r"(\S+) missed: couldn't vectorize loop", function)
            loops[loop["functor"] + (loop["form"] or "")] = inner_loops.isdisjoint(scalar)
    return loops


@functools.cache
def built_loops():
    """`float_loops` of opweave's own kernels. There are none unless GCC built for x86-64."""
    objects = sorted(OBJECTS.glob("generated/cpu/*.o"))
    if not objects or b"GCC: (" not in objects[0].read_bytes():
        return {}
    current = [path for path in objects if (ROOT / "generated" / "cpu" / path.stem).exists()]
    return float_loops("".join(Path(f"{path}.report").read_text() for path in current))
