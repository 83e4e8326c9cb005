PYTHON ?= python3
CLANG ?= clang++
VENV := .venv
export PATH := $(CURDIR)/$(VENV)/bin:$(PATH)
PY := $(VENV)/bin/python
SETTINGS := --config-settings build-dir=build/cmake --config-settings cmake.define.OPWEAVE_TESTS=ON
PACKAGES = $(firstword $(wildcard $(VENV)/lib/python*/site-packages))
IS_SET_UP = $(and $(wildcard build/cmake/build.ninja),$(wildcard $(PACKAGES)/opweave/_core.*))
UNSANITIZED = codegen standin docs core/test_build.py cpu/test_vectorisation.py \
  cuda/test_nvidia_tools.py cuda/test_planted_faults.py cuda/test_traffic.py
QUICK = generated/tests tests/ops tests/python tests/math \
  tests/codegen/test_spec_errors.py tests/packs/test_pack_calls.py
QUICK_NAMES = not (cuda or int16 or uint32 or bfloat16 or complex128 or _derivatives)
CPP_FILES = $(shell find csrc tests -name '*.h' -o -name '*.cpp' -o -name '*.cc' -o -name '*.cu*')

.PHONY: run op quick test pack-test generate build fresh lint format docs docs-test clean
.PHONY: wheel sanitize install-test clang-test arm-test accuracy gpu-check
.PHONY: bench $(addprefix bench-,models layers programs pack language linalg indexing clang)
.NOTPARALLEL:

run: generate build
	$(PY) examples/tour.py

# The edit loop. Once pip has set up the build, CMake alone is quicker.
op: $(VENV)/op.stamp
	$(if $(OP),,$(error name an op, as in `make op OP=fill_constant`))
	@$(MAKE) --no-print-directory generate $(if $(IS_SET_UP),,build)
	OPWEAVE_JUST_GENERATED=1 $(VENV)/bin/cmake --build build/cmake --target _core
	$(VENV)/bin/cmake --install build/cmake --prefix $(PACKAGES) > /dev/null
	$(PY) scripts/run_op_tests.py $(OP)

# Does not regenerate: the build refuses stale generated code, so tests never hide it.
# OpenMP's threads spin by default, which would starve the other test process.
test: $(VENV)/dev.stamp build
	OMP_WAIT_POLICY=passive $(PY) -m pytest -q -n 2 --dist loadgroup

# Every op on the CPU in most dtypes, with the runtime and a pack, but no simulated CUDA and no rebuild.
quick: $(VENV)/dev.stamp build
	OMP_WAIT_POLICY=passive $(PY) -m pytest -q -n 2 --dist loadgroup -k "$(QUICK_NAMES)" $(QUICK)

# It takes the objects that `build` has just made. auditwheel adds OpenMP's library.
wheel: $(VENV)/wheel.stamp build
	rm -rf build/wheel
	$(PY) -m pip wheel --quiet --no-build-isolation --no-deps --wheel-dir build/wheel/plain . $(SETTINGS)
	$(PY) -m auditwheel repair --wheel-dir build/wheel build/wheel/plain/*.whl

pack-test: $(VENV)/dev.stamp wheel
	OMP_WAIT_POLICY=passive tests/packs/against_wheel.sh $(CURDIR)/$(PY) build/wheel/*manylinux*.whl

# Left out: tests of the generator, of compilers and of the stand-in, which run little of opweave's
# C++, and those that limit memory, of which the sanitizers need more.
sanitize: $(VENV)/dev.stamp
	rm -rf build/sanitize/wheel
	$(PY) -m pip wheel --quiet --no-build-isolation --no-deps --wheel-dir build/sanitize/wheel . \
	  --config-settings build-dir=build/sanitize --config-settings cmake.define.OPWEAVE_SANITIZE=ON
	OMP_WAIT_POLICY=passive tests/sanitize.sh $(CURDIR)/$(PY) build/sanitize/wheel/*.whl -q -n 2 \
	  --dist loadgroup -m "not counts_memory" -k "not nvrtc_compiles_the_widest" \
	  $(addprefix --ignore=tests/,$(UNSANITIZED)) $(ARGS)

clang-test: $(VENV)/dev.stamp build
	tests/portability/compare.sh build/clang -DCMAKE_CXX_COMPILER=$(CLANG) \
	  -Dpybind11_DIR=$$($(PY) -m pybind11 --cmakedir)

arm-test: $(VENV)/dev.stamp build
	EMULATOR="qemu-aarch64 -L /usr/aarch64-linux-gnu" tests/portability/compare.sh build/arm \
	  -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 \
	  -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ -DOPWEAVE_PYTHON=OFF -DOPWEAVE_FFT=OFF

install-test:
	tests/install.sh $(PYTHON) wheel sdist git

generate: $(VENV)/build.stamp
	$(PY) -m codegen

build: $(VENV)/build.stamp
	$(PY) -m pip install --quiet --no-build-isolation --no-deps --editable . $(SETTINGS)

fresh: $(VENV)/build.stamp
	$(PY) -m codegen --check --no-cache

lint: $(VENV)/dev.stamp
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy python/opweave benchmarks examples scripts
	PYTHONPATH=python $(VENV)/bin/lint-imports --no-cache
	$(VENV)/bin/clang-format --dry-run --Werror $(CPP_FILES)

format: $(VENV)/dev.stamp
	$(VENV)/bin/ruff format .
	$(VENV)/bin/clang-format -i $(CPP_FILES)

docs: $(VENV)/dev.stamp fresh
	$(VENV)/bin/sphinx-build -q -E -n -W --keep-going docs build/docs

# Opens the site in Chromium, and runs the pages that build packs.
docs-test: docs build
	OMP_WAIT_POLICY=passive $(PY) -m pytest -q tests/site

# A whole run rewrites the manual's figures. `make bench ARGS=--help` shows how to run a part.
bench: $(VENV)/dev.stamp $(VENV)/bench.stamp build
	$(PY) benchmarks/operators.py $(ARGS)

# Tries all 2**32 inputs. `make accuracy ARGS=--help` shows how to run a part.
accuracy: $(VENV)/dev.stamp build
	PYTHONPATH=tests:generated/tests $(PY) -m accuracy $(ARGS)

bench-pack: $(VENV)/dev.stamp build
	PYTHONPATH=examples $(PY) benchmarks/example_pack.py $(ARGS)

bench-models bench-layers bench-linalg bench-indexing: $(VENV)/dev.stamp build
	PYTHONPATH=examples $(PY) benchmarks/$(@:bench-%=%).py $(ARGS)

bench-programs: $(VENV)/dev.stamp build
	$(if $(NPBENCH),,$(error name a checkout of NPBench, as in `make $@ NPBENCH=../npbench`))
	$(PY) benchmarks/numpy_programs.py "$(NPBENCH)" $(ARGS)

bench-language: $(VENV)/dev.stamp $(VENV)/numba.stamp build
	$(PY) benchmarks/language.py

bench-clang: clang-test
	$(PY) benchmarks/builds.py build/cmake build/clang $(ARGS)

# Needs no network, and uses the packages that $(PYTHON) already has.
gpu-check:
	$(PYTHON) benchmarks/gpu_check.py $(PART) $(if $(REPORT),--report "$(REPORT)") \
	  $(if $(REHEARSE),--rehearse)

clean:
	rm -rf build

$(PY):
	$(PYTHON) -m venv $(VENV)

$(VENV)/%.stamp: requirements-%.txt | $(PY)
	$(PY) -m pip install --quiet --requirement $<
	touch $@
