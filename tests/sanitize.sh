#!/usr/bin/env bash
# Runs tests against a wheel that was built with AddressSanitizer and UndefinedBehaviorSanitizer.
# Usage: sanitize.sh PYTHON WHEEL [PYTEST_ARGUMENT...]
set -euo pipefail
. "$(dirname "$0")/borrowed_environment.sh"
install_wheel "$1" "$2"
shift 2

# Python is not instrumented, so the runtimes must come first. It frees little at exit.
compiler=${CXX:-g++}
LD_PRELOAD="$($compiler -print-file-name=libasan.so) $($compiler -print-file-name=libstdc++.so)" \
  ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 UBSAN_OPTIONS=print_stacktrace=1 \
  PYTHONMALLOC=malloc python -m pytest "$@"
