"""The `command` fixture, which runs the built `latens` in the test's own folder."""

import csv
import io
import json
import os
import subprocess

import pytest

from support import ROOT


class Command:
    path = os.environ.get("LATENS_COMMAND", ROOT / "build" / "release" / "cli" / "latens")

    def run(self, *words, stdin=b"", status=0, **options):
        """The finished process, with `stdout` and `stderr` as text."""
        options.setdefault("stdout", subprocess.PIPE)
        done = subprocess.run(
            [self.path, *map(str, words)],
            input=stdin.encode() if isinstance(stdin, str) else stdin,
            stderr=subprocess.PIPE,
            check=False,
            **options,
        )
        done.stdout = (done.stdout or b"").decode(errors="replace")
        done.stderr = done.stderr.decode(errors="replace")
        assert done.returncode == status, done.stderr
        return done

    def __call__(self, *words, **options):
        return self.run(*words, **options).stdout

    def json(self, *words, **options):
        return json.loads(self(*words, "--json", **options))

    def rows(self, *words, **options):
        """The output's rows, as dicts of text."""
        return list(csv.DictReader(io.StringIO(self(*words, **options), newline="")))

    def error(self, *words, status=1, **options):
        """The message of a command that must fail."""
        return self.run(*words, status=status, **options).stderr


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Command()
