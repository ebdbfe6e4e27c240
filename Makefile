# Each target first installs what it lacks. The build itself is CMake's: see CMakeLists.txt.
.PHONY: build install package demo demo-duckdb
.PHONY: test test-quick test-clang test-arm64 test-package test-bare soak fuzz sim tsan coverage lint bench bench-peers docs clean
.NOTPARALLEL:

CHECKED := build/checked
SANITIZED := build/sanitized
VENV := build/venv
CMAKE := cmake --log-level=WARNING -S . -G Ninja
CMAKE_TESTS := $(CMAKE) -DTARN_TESTS=ON -DTARN_WERROR=ON -DTARN_DEBUG_LEVEL=1
# One worker more than there are cores, since tests often wait for the disk or the broker.
PYTEST := $(VENV)/bin/python -m pytest --numprocesses $$(($$(nproc) + 1)) --dist loadgroup --durations 10

build:
	@scripts/packages build
	$(CMAKE) -B build
	cmake --build build --target tarn

PREFIX := /usr/local
install: build
	cmake --build build
	cmake --install build --prefix $(PREFIX) --strip
	[ -n "$(DESTDIR)" ] || [ "$$(id -u)" != 0 ] || ldconfig

package: build
	@scripts/packages package
	cmake --build build --target package

demo: build
	build/tarn ingest --from examples/orders.canal.jsonl --decode canal
	build/tarn scan shop.orders

demo-duckdb: demo
	@scripts/packages python
	@scripts/venv $(VENV)
	$(VENV)/bin/python examples/query.py

test:
	@scripts/packages build test python java
	@scripts/venv $(VENV)
	$(CMAKE_TESTS) -B $(CHECKED)
	$(CMAKE_TESTS) -B $(SANITIZED) -DTARN_SANITIZE=address,undefined
	cmake --build $(CHECKED)
	cmake --build $(SANITIZED)
	cd $(CHECKED) && ctest --output-on-failure --no-tests=error -j $$(nproc)
	cd $(SANITIZED) && ctest --output-on-failure --no-tests=error -j $$(nproc)
	TARN_BUILD=$(CHECKED) $(PYTEST) -m 'spark or optimized'
	TARN_BUILD=$(SANITIZED) $(PYTEST) -m 'not spark and not optimized'

# Under a minute, once it is built.
QUICK := $(addprefix tests/cli/test_,$(addsuffix .py,cases demo help interface scan upserts)) tests/interop/test_library.py
test-quick:
	@scripts/packages build test python
	@scripts/venv $(VENV)
	$(CMAKE_TESTS) -B $(CHECKED)
	cmake --build $(CHECKED)
	cd $(CHECKED) && ctest --output-on-failure --no-tests=error -j $$(nproc) -R '^unit_'
	TARN_BUILD=$(CHECKED) $(PYTEST) $(QUICK)

test-clang:
	@scripts/packages build test fuzz
	CC=$$(command -v clang-14 || echo clang) $(CMAKE_TESTS) -B build/clang
	cmake --build build/clang
	cd build/clang && ctest --output-on-failure --no-tests=error -j $$(nproc)

# On x86-64.
test-arm64:
	@scripts/packages build test root
	scripts/sysroot arm64 build/sysroot
	$(CMAKE_TESTS) -B build/arm64 --toolchain cmake/arm64.cmake -DTARN_SYSROOT=$(CURDIR)/build/sysroot
	cmake --build build/arm64
	cd build/arm64 && ctest --output-on-failure --no-tests=error -j $$(nproc) -R '^unit_'

# These two need root, and take what is committed.
test-package: package
	@scripts/packages python root
	@scripts/venv $(VENV)
	$(VENV)/bin/python -m pytest tests/package

BARE_GOALS := demo test
test-bare:
	@scripts/packages root
	scripts/root new build/bare make
	git clone --quiet . build/bare/root/tarn
	scripts/root run build/bare make -C /root/tarn $(BARE_GOALS)

# For a quick look: make soak SOAK_SCALE=0.1 SOAK_FLAGS=tests/soak/test_backlog.py
SOAK_SCALE := 1
soak:
	@scripts/packages build test python java soak
	@scripts/promtool build/tools
	@scripts/venv $(VENV)
	$(CMAKE_TESTS) -B $(CHECKED)
	cmake --build $(CHECKED)
	TARN_SOAK_SCALE=$(SOAK_SCALE) TARN_BUILD=$(CHECKED) $(VENV)/bin/python -m pytest --capture no $(SOAK_FLAGS)

# For a quick look: make fuzz FUZZ_SECONDS=20 FUZZ_TARGETS='json parquet'
FUZZ_SECONDS := 600
fuzz:
	@scripts/packages build test fuzz
	CC=$$(command -v clang-14 || echo clang) $(CMAKE) -B build/fuzz -DTARN_TESTS=ON -DCMAKE_BUILD_TYPE=Fuzz \
	  -DTARN_SANITIZE=address,undefined,fuzzer-no-link
	cmake --build build/fuzz --target fuzz_search
	scripts/fuzz build/fuzz $(FUZZ_SECONDS) $(FUZZ_TARGETS)

# One run again, with all that happens in it: build/checked/tests/sim/sim trace SEED
SIM_RUNS := 100000
SIM_SEED := 0
sim:
	@scripts/packages build test
	$(CMAKE_TESTS) -B $(CHECKED)
	cmake --build $(CHECKED) --target sim
	$(CHECKED)/tests/sim/sim seeds $(SIM_SEED) $(SIM_RUNS)
	$(CHECKED)/tests/sim/sim calls 1
	$(CHECKED)/tests/sim/sim allocations 1
	$(CHECKED)/tests/sim/sim crowd 64 10

# For other tests: make tsan TSAN_FLAGS=tests/cli/test_maintain.py
TSAN_FLAGS := tests/cli/test_threads.py
THREADED := unit_base_runtime_test unit_base_relay_test unit_monitor_board_test unit_storage_lease_test \
  unit_source_file_test unit_source_pipe_test
# Older ThreadSanitizers cannot start if addresses are as random as newer kernels make them.
FIXED_ADDRESSES := $$(setarch -R true 2>/dev/null && echo setarch -R)
tsan:
	@scripts/packages build test python java
	@scripts/venv $(VENV)
	$(CMAKE_TESTS) -B build/tsan -DTARN_SANITIZE=thread
	cmake --build build/tsan --target tarn $(THREADED)
	for test in $(THREADED); do $(FIXED_ADDRESSES) build/tsan/tests/$$test || exit; done
	TARN_BUILD=build/tsan $(FIXED_ADDRESSES) $(PYTEST) $(TSAN_FLAGS)

# For a quick look: make coverage COVERAGE_C_FLAGS='-R unit_json' COVERAGE_FLAGS=tests/cli/test_scan.py
# The table is printed even if a test fails.
coverage:
	@scripts/packages build test python java coverage
	@scripts/venv $(VENV)
	$(CMAKE_TESTS) -B build/coverage -DCMAKE_BUILD_TYPE=Coverage -DTARN_WERROR=OFF \
	  -DCMAKE_C_FLAGS='-Og --coverage -fprofile-update=atomic'
	cmake --build build/coverage
	find build/coverage -name '*.gcda' -delete
	status=0; \
	ctest --test-dir build/coverage --output-on-failure -j $$(nproc) $(COVERAGE_C_FLAGS) || status=1; \
	TARN_BUILD=build/coverage $(PYTEST) -m 'not spark' $(COVERAGE_FLAGS) || status=1; \
	gcovr --filter src/ -j $$(nproc) --json-summary build/coverage/summary.json \
	  --txt build/coverage/files.txt --branches build/coverage/CMakeFiles && \
	$(VENV)/bin/python scripts/coverage_table.py build/coverage/summary.json && exit $$status

lint:
	@scripts/packages build test python lint
	@scripts/venv $(VENV)
	$(CMAKE_TESTS) -B build/lint
	scripts/lint build/lint $(VENV)

# For a quick look: make bench BENCH_FLAGS='--scale 0.05 --runs 1'
# For one part (iceberg, scan, compaction, s3 or copies): make bench BENCH_FLAGS='--only scan'
bench: build
	@scripts/packages python java bench
	@scripts/venv $(VENV)
	PYTHONPATH=tests:tests/tools $(VENV)/bin/python bench/main.py $(BENCH_FLAGS)

# For a quick look: make bench-peers BENCH_FLAGS='--scale 0.05 --runs 1 --only log-iceberg'
bench-peers: build
	@scripts/packages python java bench
	@scripts/venv $(VENV)
	PYTHONPATH=bench:tests:tests/tools $(VENV)/bin/python -m peers $(BENCH_FLAGS)

docs:
	@scripts/packages build test python
	$(CMAKE_TESTS) -B $(CHECKED)
	cmake --build $(CHECKED) --target drivers_api_options_page tarn
	$(CHECKED)/tests/drivers_api_options_page > docs/options.md
	python3 scripts/man_page.py $(CHECKED)/tarn > packaging/tarn.1

clean:
	rm -rf build
