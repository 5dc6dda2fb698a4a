#!/bin/bash
# Usage: sanitize_python.sh PYTEST [ARGUMENTS...]
# Runs the command's and Python's tests on the package and the command of build/sanitize.
set -euo pipefail
cd "$(dirname "$0")/.."

build=$PWD/build/sanitize
# The command has its own copy of the sanitizers. Unlike Python, it frees all that it takes.
cat >"$build/latens" <<EOF
#!/bin/sh
LD_PRELOAD= ASAN_OPTIONS=allocator_may_return_null=1:exitcode=99 exec "$build/cli/latens" "\$@"
EOF
chmod +x "$build/latens"

LD_PRELOAD=$(clang -print-file-name="libclang_rt.asan-$(uname -m).so") \
    ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1:quarantine_size_mb=64 \
    PYTHONMALLOC=malloc LATENS_SANITIZED=1 LATENS_COMMAND=$build/latens \
    exec "$1" --capture=sys -o pythonpath="$build/python tests/python" \
    -o testpaths="tests/cli tests/python" "${@:2}"
