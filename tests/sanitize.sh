#!/usr/bin/env bash
# Runs tests against a wheel that was built with AddressSanitizer and UndefinedBehaviorSanitizer.
# Usage: sanitize.sh PYTHON WHEEL [PYTEST_ARGUMENT...]
set -euo pipefail
. "$(dirname "$0")/borrowed_environment.sh"
install_wheel "$1" "$2"
# CUDA's headers are looked for only in an environment's own folder.
packages='import sysconfig; print(sysconfig.get_path("platlib"))'
ln -s "$("$1" -c "$packages")/nvidia" "$(python -c "$packages")"
shift 2

# The compiler that tests start would only be slowed down.
compiler=$(command -v c++)
printf '#!/bin/sh\nunset LD_PRELOAD\nexec %s "$@"\n' "$compiler" >"$work/venv/bin/c++"
chmod +x "$work/venv/bin/c++"

# The kernels of packs are checked too. It is a script because Inductor takes CXX for one word.
export CXX="$work/venv/bin/sanitizing-c++"
flags="-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all"
printf '#!/bin/sh\nexec c++ %s "$@"\n' "$flags" >"$CXX"
chmod +x "$CXX"

# Python is not instrumented, so the runtimes must come first. It frees little at exit. A report
# ends the process, so pytest must not be holding it.
LD_PRELOAD="$($compiler -print-file-name=libasan.so) $($compiler -print-file-name=libstdc++.so)" \
  ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 UBSAN_OPTIONS=print_stacktrace=1 \
  PYTHONMALLOC=malloc python -m pytest --capture=sys "$@"
