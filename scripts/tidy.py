"""Run clang-tidy on the given C files, or on all of them, each once.

A kernel file is compiled once per kernel set, and clang-tidy would check each of those. Only its
widest build is checked.
"""

import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

BUILD = Path(__file__).resolve().parents[1] / "build" / "release"


def main(paths):
    commands = json.loads((BUILD / "compile_commands.json").read_text())
    commands.sort(key=lambda entry: entry["command"].count(" -m"))
    by_file = {entry["file"]: entry for entry in commands}
    wanted = [Path(path).resolve() for path in paths] or [BUILD.parents[1]]
    files = [file for file in by_file if any(map(Path(file).is_relative_to, wanted))]
    if not files:
        sys.exit("no such files in the release build")
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(os.cpu_count()) as pool:
        (Path(folder) / "compile_commands.json").write_text(json.dumps(list(by_file.values())))

        def check(file):
            command = ["clang-tidy", "--quiet", "-p", folder, file]
            done = subprocess.run(command, capture_output=True, text=True, check=False)
            if done.returncode:
                print(done.stdout or done.stderr, flush=True)
            return done.returncode != 0

        failures = sum(pool.map(check, files))
    print(f"clang-tidy: {len(files)} files, {failures} with findings")
    return failures != 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
