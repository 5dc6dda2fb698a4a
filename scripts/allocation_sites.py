"""List the calls that allocate which tests/faults/test_allocations.c never makes fail.

Run it after `make sanitize`. Given a file that LATENS_FAILED has named, it reads that instead of
running the test.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PROGRAM = ROOT / "build/sanitize/tests/faults/faults_test_allocations"
ALLOCATORS = "lt_alloc|lt_alloc_zeroed|lt_reserve|lt_arena_(?:alloc|zeroed|copy|string|printf)"


def output_of(*command, **options):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, **options).stdout


def failed_addresses():
    with tempfile.NamedTemporaryFile("r") as stacks:
        subprocess.run([PROGRAM], env=os.environ | {"LATENS_FAILED": stacks.name}, check=False)
        return stacks.read()


def main(paths):
    text = Path(paths[0]).read_text() if paths else failed_addresses()
    failed = {int(word, 16) for word in text.split()}
    code = output_of("objdump", "--disassemble", "--no-show-raw-insn", PROGRAM)
    calls = re.findall(rf"call +\w+ <(?:{ALLOCATORS})>\n +(\w+):", code)
    addresses = [int(after, 16) - 1 for after in calls]
    places = output_of("addr2line", "-e", PROGRAM, input="\n".join(map(hex, addresses)))
    sites = {}
    for address, place in zip(addresses, places.splitlines(), strict=True):
        if found := re.search(r".*/((?:src|cli)/\S+):(\d+)", place):
            site = found[1], int(found[2])
            sites[site] = sites.get(site, False) or address in failed
    missed = sorted(site for site, reached in sites.items() if not reached)
    for file, line in missed:
        print(f"{file}:{line}")
    print(f"{len(sites) - len(missed)} of {len(sites)} lines that allocate were made to fail")


if __name__ == "__main__":
    main(sys.argv[1:])
