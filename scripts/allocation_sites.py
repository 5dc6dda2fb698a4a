"""List the calls that allocate which tests/faults/test_allocations.c has not made fail.

It reads what that test wrote when ctest last ran it under `make sanitize`, or else the file given,
which LATENS_FAILED has named. The exit status is 1 if there is such a call.
"""

import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PROGRAM = ROOT / "build/sanitize/tests/faults/faults_test_allocations"
ALLOCATORS = "lt_alloc(?:_zeroed)?|lt_reserve|lt_arena_(?:alloc|zeroed|recycled|copy|string|printf)"


def output_of(*command, **options):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, **options).stdout


def main(paths):
    text = Path(paths[0] if paths else PROGRAM.with_name("failed.txt")).read_text()
    failed = {int(word, 16) for word in text.split()}
    code = output_of("objdump", "--disassemble", "--no-show-raw-insn", PROGRAM)
    calls = re.findall(rf"(?:call|bl)\s+\w+ <(?:{ALLOCATORS})>\n +(\w+):", code)
    addresses = [int(after, 16) - 1 for after in calls]
    places = output_of("addr2line", "-e", PROGRAM, input="\n".join(map(hex, addresses)))
    sites = {}
    for address, place in zip(addresses, places.splitlines(), strict=True):
        if found := re.search(r".*/((?:src|cli)/\S+):(\d+)", place):
            site = found[1], int(found[2])
            sites[site] = sites.get(site, False) or address in failed
    missed = sorted(site for site, reached in sites.items() if not reached)
    for file, line in missed:
        print(f"{file}:{line}: no job or command in tests/faults reaches this allocation")
    print(f"{len(sites) - len(missed)} of {len(sites)} lines that allocate were made to fail")
    return 1 if missed or not sites else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
