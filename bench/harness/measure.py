"""One cell, side by side: answers first, then times."""

import functools
import hashlib
import os
import pickle
import re
import subprocess
import sys
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

import latens
from harness.cells import PER_SECOND, ROOT, load_suite
from harness.survey import Findings
from harness.worker import JobError, Worker

CACHE = ROOT / "build" / "bench"
VARIANTS = {"1 thread": {"LATENS_THREADS": "1"}, "AVX2": {"LATENS_SIMD": "avx2"}}


@dataclass
class Outcome:
    """Each contender's figure, or the words that say why it has none."""

    figures: dict = field(default_factory=dict)
    ratio: float | None = None
    faults: list = field(default_factory=list)


def peers_python(requirements, bare):
    """LATENS_PEERS names an environment to use as it is; otherwise one is made in build/."""
    given = os.environ.get("LATENS_PEERS")
    folder = Path(given) if given else ROOT / "build" / "peers"
    python = folder.absolute() / "bin" / "python"
    if not given:
        if not python.exists():
            subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", "numpy", *requirements], check=True)
        if bare:
            subprocess.run([python, "-m", "pip", "install", "-q", "--no-deps", *bare], check=True)
    return python


class Contest:
    """The workers of one suite."""

    def __init__(self, suite, options):
        self.suite, self.options = suite, options
        peers = [] if options.alone else load_suite(suite).PEERS
        bare = getattr(load_suite(suite), "BARE_PEERS", []) if peers else []
        self.requirements = [*bare, *peers]
        self.python = peers_python(peers, bare) if peers else sys.executable
        variants = {} if options.alone or options.cached else dict(VARIANTS)
        if latens.simd() == "base":
            variants.pop("AVX2", None)
        self.ours = {
            name: Worker(sys.executable, suite, **settings)
            for name, settings in {"latens": {}, **variants}.items()
        }
        self.theirs = {}

    def close(self):
        for worker in (*self.ours.values(), *self.theirs.values()):
            worker.close()

    def peer(self, name):
        return self.theirs.setdefault(name, Worker(self.python, self.suite))

    def peer_versions(self):
        packages = [re.match(r"[\w.-]+", requirement)[0] for requirement in self.requirements]
        versions = self.peer(None).ask("versions", packages)
        return [f"{package} {version}" for package, version in zip(packages, versions, strict=True)]

    def run(self, worker, place, cell, peer=None, inside=False):
        """The answer and the figure; with `inside`, also what Session.inside gives."""
        answer = worker.ask("answer", *place, peer, limit=cell.limit)
        figure = worker.ask("median", self.options.seconds / (1 if place[2] is None else 4))
        more = worker.ask("inside") if inside else ()
        worker.ask("drop")
        return answer, figure, *more

    def run_peer(self, place, table, cell, peer):
        if not self.options.cached:
            return self.run(self.peer(peer), place, cell, peer)
        key = repr((self.suite, table.title, table.unit, cell.name, place[2] or cell.work, peer))
        path = CACHE / hashlib.sha256(key.encode()).hexdigest()
        if not path.exists():
            CACHE.mkdir(parents=True, exist_ok=True)
            path.write_bytes(pickle.dumps(self.run(self.peer(peer), place, cell, peer)))
        return pickle.loads(path.read_bytes())

    def measure(self, place, table, cell):
        """A time counts only if its answer agrees with that of latens at its defaults."""
        outcome, expected, place = Outcome(), None, (*place, None)
        peers = [] if self.options.alone else list(cell.peers)
        for name in ["latens"] if table.columns else [*self.ours, *peers]:
            try:
                if name in self.ours:
                    answer, figure = self.run(self.ours[name], place, cell)
                else:
                    answer, figure = self.run_peer(place, table, cell, name)
                if name == "latens":
                    expected = answer
                elif not cell.agree(expected, answer):
                    figure = "differs"
                    outcome.faults.append(f"latens gave {expected!r}, but {name} {answer!r}")
            except TimeoutError as error:
                figure = str(error)
                outcome.faults += [f"{name}: {error}"] * (name in self.ours)
            except JobError as error:
                figure = "failed"
                outcome.faults.append(f"{name}: {error}")
            outcome.figures[name] = figure
            if table.columns and not isinstance(figure, str):
                outcome.figures = dict(zip(table.columns, figure, strict=True))
            if name == "latens" and outcome.faults:
                return outcome
        times = [outcome.figures[p] for p in peers if not isinstance(outcome.figures[p], str)]
        if times and "differs" not in outcome.figures.values():
            outcome.ratio = min(times) / outcome.figures["latens"]
        return outcome

    @functools.cached_property
    def rates(self):
        with closing(Worker(sys.executable, self.suite)) as worker:
            return worker.ask("rates")

    def fastest_peer(self, place, table, verb, expected, faults):
        """Its name and figure. One that ran out of time or memory stands only if all did."""
        finished, unfinished = [], []
        for name in verb.peers:
            try:
                answer, figure = self.run_peer(place, table, verb, name)
            except TimeoutError as error:
                unfinished.append((name, str(error)))
                continue
            if not verb.agree(expected, answer):
                faults.append(f"at {place[2]}, latens gave {expected!r}, but {name} {answer!r}")
                return name, "differs"
            finished.append((name, figure))
        return min(finished, key=lambda pair: pair[1]) if finished else unfinished[0]

    def survey(self, place, table, verb):
        found, ours = Findings(), self.ours["latens"]
        try:
            for i, size in enumerate(verb.sizes):
                sized = (*place, size)
                answer, python, c, megabytes = self.run(ours, sized, verb, inside=True)
                found.python.append(python)
                found.c.append(c)
                found.megabytes.append(megabytes)
                if verb.command:
                    found.command.append(self.run(ours, sized, verb, "command")[1])
                if verb.peers and i < verb.peer_sizes and not self.options.alone:
                    found.peers.append(self.fastest_peer(sized, table, verb, answer, found.faults))
        except (TimeoutError, JobError) as error:
            found.faults.append(f"{verb.name}, at {size}: {error}")
        if verb.cost:
            cost, rates = verb.cost(verb.sizes[-1]), self.rates
            seconds = max(cost.multiply_adds / rates.multiply_adds, cost.bytes / rates.bytes)
            found.limit = seconds * PER_SECOND["ms"]
        return found
