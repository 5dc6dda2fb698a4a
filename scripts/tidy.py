"""Run clang-tidy on the given C files or folders, or on all of them.

A kernel file is compiled once per kernel set. It is checked only in the widest, unless it has an
#if or is EVERY_SET, which brings in the branches of src/simd.
"""

import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
EVERY_SET = ROOT / "tests" / "c" / "numeric" / "functions.simd.c"


def choose_commands(wanted):
    commands = json.loads((ROOT / "build" / "release" / "compile_commands.json").read_text())
    chosen = {}
    for entry in sorted(commands, key=lambda entry: entry["command"].count(" -m")):
        path = Path(entry["directory"], entry["file"]).resolve()
        if any(map(path.is_relative_to, wanted)):
            varies = path == EVERY_SET or re.search(r"^#\s*if", path.read_text(), re.MULTILINE)
            chosen[path, entry["command"] if varies else None] = entry
    # The longest first, so that no thread is left with a long one at the end.
    return [chosen[key] for key in sorted(chosen, key=lambda key: -key[0].stat().st_size)]


def findings(entry):
    words = shlex.split(entry["command"])
    command = ["clang-tidy", "--quiet", entry["file"], "--", *words[1 : words.index("-o")]]
    done = subprocess.run(
        command, cwd=entry["directory"], capture_output=True, text=True, check=False
    )
    return (done.stdout or done.stderr or f"{entry['file']}: failed") if done.returncode else None


def main(paths):
    commands = choose_commands([Path(path).resolve() for path in paths] or [ROOT])
    if not commands:
        sys.exit("no such files in the release build")
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        found = list(filter(None, pool.map(findings, commands)))
    # A header's findings come back from every file that includes it.
    print(*dict.fromkeys(found), sep="", end="")
    print(f"clang-tidy: {len(commands)} files, {len(found)} with findings")
    return bool(found)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
