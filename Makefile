# The front door. Each target first installs what it lacks (scripts/prepare.sh).
VENV ?= .venv
ARGS ?=
JOBS := $(shell getconf _NPROCESSORS_ONLN)
C_FILES = $(shell find $(wildcard include src cli python tests bench examples) -name '*.[ch]')
ARM_PACKAGES = libc6-dev,libsleef-dev,libjansson-dev,libexpat1-dev,zlib1g-dev,libutf8proc-dev,libpopt-dev,libcmocka-dev,librandom123-dev

.PHONY: build demo test sanitize sanitize-python threads fuzz aarch64 lint format reference bench wheel clean tools python

build: tools
	cmake --preset release --log-level=WARNING
	cmake --build --preset release --parallel $(JOBS)

demo: tools
	cmake --preset release --log-level=WARNING
	cmake --build --preset release --parallel $(JOBS) --target latens_command
	PATH="$(CURDIR)/build/release/cli:$$PATH" bash examples/demo.sh

test: python build
	scripts/prepare.sh test
	ctest --preset release --parallel $(JOBS)
	$(VENV)/bin/pytest --numprocesses $(JOBS) --dist worksteal $(ARGS)

sanitize: tools
	scripts/prepare.sh sanitize
	cmake --preset sanitize --log-level=WARNING
	cmake --build --preset sanitize --parallel $(JOBS)
	ctest --preset sanitize --parallel $(JOBS)
	python3 scripts/allocation_sites.py

sanitize-python: python
	scripts/prepare.sh sanitize
	cmake --preset sanitize --log-level=WARNING -DLATENS_PYTHON=ON
	cmake --build --preset sanitize --parallel $(JOBS) --target latens_python latens_command
	scripts/sanitize_python.sh $(VENV)/bin/pytest --numprocesses $(JOBS) $(ARGS)

threads: tools
	scripts/prepare.sh sanitize
	cmake --preset threads --log-level=WARNING
	cmake --build --preset threads --parallel $(JOBS)
	build/threads/tests/faults/faults_test_threads

fuzz: tools
	scripts/prepare.sh sanitize
	cmake --preset sanitize --log-level=WARNING
	cmake --build --preset sanitize --parallel $(JOBS) --target fuzzers
	scripts/fuzz.sh $(ARGS)

aarch64: tools build/aarch64/root
	cmake --preset aarch64 --log-level=WARNING
	cmake --build --preset aarch64 --parallel $(JOBS)
	ctest --preset aarch64 --parallel $(JOBS)

build/aarch64/root:
	scripts/prepare.sh aarch64
	mkdir -p $(@D)
	mmdebstrap --variant=extract --arch=arm64 --include=$(ARM_PACKAGES) bookworm $@

# Every linter runs, whatever the others find.
lint: python
	scripts/prepare.sh lint
	cmake --preset release --log-level=WARNING
	@status=0; \
	clang-format --dry-run --Werror $(C_FILES) || status=1; \
	for check in "ruff format --check" "ruff check" mypy "python scripts/tidy.py"; do \
	    $(VENV)/bin/$$check || status=1; \
	done; exit $$status

format: python
	scripts/prepare.sh lint
	@clang-format -i $(C_FILES)
	$(VENV)/bin/ruff format

reference: python build
	$(VENV)/bin/python scripts/reference.py

bench: python build
	$(VENV)/bin/python bench/run.py $(ARGS)

wheel:
	scripts/prepare.sh build python
	scripts/wheel.sh

clean:
	rm -rf build

tools:
	scripts/prepare.sh build

python: tools $(VENV)/ready

$(VENV)/ready: requirements-dev.txt | tools
	scripts/prepare.sh python
	python3 -m venv $(VENV)
	$(VENV)/bin/python -m pip install --quiet --no-compile -r requirements-dev.txt
	touch $@
