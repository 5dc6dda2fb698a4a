#!/bin/bash
# Usage: fuzz.sh [SECONDS [NAME...]]
# Runs the fuzzers of tests/fuzz in turn. What they learn and find is kept in build/fuzz/NAME.
set -euo pipefail
cd "$(dirname "$0")/.."

seconds=${1:-600}
names=("${@:2}")
[ ${#names[@]} -gt 0 ] || mapfile -t names < <(ls tests/fuzz/seeds)

failed=()
for name in "${names[@]}"; do
    folder=build/fuzz/$name
    mkdir -p "$folder/corpus"
    echo "Fuzzing $name for $seconds s; see $folder/log"
    "build/sanitize/tests/fuzz/fuzz_$name" "$folder/corpus" "tests/fuzz/seeds/$name" \
        examples tests/python/stored \
        -dict="tests/fuzz/dictionaries/$name.dict" -artifact_prefix="$folder/" \
        -max_total_time="$seconds" -timeout=60 -max_len=4096 >"$folder/log" 2>&1 || failed+=("$name")
done

if [ ${#failed[@]} -gt 0 ]; then
    printf 'Found a fault: see build/fuzz/%s/log\n' "${failed[@]}"
    exit 1
fi
