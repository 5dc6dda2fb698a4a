"""Each contender's own process, so that none inherits another's threads, heap or settings."""

import functools
import importlib.metadata
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
import traceback
from multiprocessing import Pipe
from multiprocessing.connection import Connection

from harness import survey
from harness.cells import PER_SECOND, ROOT, Job, MissingDataError, load_suite, peak_megabytes

LEAST_SAMPLES = 3
SHORTEST_SAMPLE_SECONDS = 0.002
LONGEST_SECONDS = 2
PROFILED_SECONDS = 0.03
# These can hold a peer's BLAS below its best.
UNSET = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")


class JobError(Exception):
    pass


class Session:
    """The requests that a worker answers."""

    def __init__(self, suite):
        self.suite = load_suite(suite)

    @functools.cached_property
    def tables(self):
        return list(self.suite.tables())

    def sample(self, calls):
        """Return the last result, the seconds of all the calls, and the figure of one."""
        job = self.job
        if job.before:
            job.before()
        start = time.perf_counter()
        for _ in range(calls):
            result = None  # so that two results never take up memory together
            result = job.run()
        seconds = time.perf_counter() - start
        if job.figure:
            return result, seconds, job.figure(result, seconds / calls)
        return result, seconds, seconds / calls / self.work * PER_SECOND[self.unit]

    def answer(self, table_index, cell_index, size, peer):
        """Set the job up and run it once. `size` is None unless the table is a Survey."""
        table = self.tables[table_index]
        cell = table.cells[cell_index]
        cell = cell if size is None else cell.at(size)
        self.job = None
        job = (cell.peers[peer] if peer else cell.latens)()
        self.job = job if isinstance(job, Job) else Job(job)
        self.work, self.unit = cell.work, re.match(r"\w+", table.unit)[0]
        result, *self.first = self.sample(1)
        return self.job.answer(result)

    def median(self, least_seconds):
        if self.job.once:
            return self.first[1]
        spent, figures = (0, []) if self.job.warm_up else (self.first[0], [self.first[1]])
        calls = 1
        while spent < least_seconds or (len(figures) < LEAST_SAMPLES and spent < LONGEST_SECONDS):
            seconds, figure = self.sample(calls)[1:]
            if seconds < SHORTEST_SAMPLE_SECONDS and not self.job.before and not figures:
                calls *= 4
            else:
                spent += max(seconds, SHORTEST_SAMPLE_SECONDS)
                figures.append(figure)
        return statistics.median(figures)

    def inside(self):
        """The job's milliseconds in C, and the megabytes by which it raises resident memory."""
        job, times = self.job, []
        before = job.before or (lambda: None)
        before()
        megabytes = peak_megabytes(job.run)[1]
        end = time.perf_counter() + PROFILED_SECONDS
        while not times or time.perf_counter() < end:
            before()
            times.append(survey.seconds_in_c(job.run))
        return statistics.median(times) * PER_SECOND["ms"], megabytes

    def drop(self):
        self.job = None

    def rates(self):
        return survey.machine_rates()

    def versions(self, packages):
        return [importlib.metadata.version(package) for package in packages]


def serve(suite, descriptor, folder):
    connection, session = Connection(descriptor), Session(suite)
    os.chdir(folder)
    while True:
        try:
            request, *arguments = connection.recv()
        except EOFError:
            return
        try:
            connection.send(getattr(session, request)(*arguments))
        except MissingDataError as error:
            connection.send(error)
        except MemoryError:
            connection.send(TimeoutError("out of memory"))
        except Exception:
            connection.send(JobError(traceback.format_exc()))


class Worker:
    """Starts on the first request, and again after one that it did not survive."""

    def __init__(self, python, suite, **settings):
        self.command = [python, "-c", "import harness.worker as w; w.main()", suite]
        inherited = {key: value for key, value in os.environ.items() if key not in UNSET}
        build = ROOT / "build" / "release"
        path = os.pathsep.join(map(str, [ROOT / "bench", build / "python"]))
        self.environment = {**inherited, "PYTHONPATH": path, **settings}
        self.process = None

    def ask(self, *request, limit=None):
        if self.process is None:
            self.connection, theirs = Pipe()
            self.folder = tempfile.TemporaryDirectory(prefix="latens-bench-")
            with theirs:
                self.process = subprocess.Popen(
                    [*self.command, str(theirs.fileno()), self.folder.name],
                    env=self.environment,
                    pass_fds=[theirs.fileno()],
                )
        self.connection.send(request)
        try:
            if not self.connection.poll(limit):
                raise TimeoutError(f"over {limit:g} s")
            reply = self.connection.recv()
        except TimeoutError:
            self.close()
            raise
        except (EOFError, ConnectionError):
            self.close()
            raise JobError("the process died") from None
        if isinstance(reply, Exception):
            raise reply
        return reply

    def close(self):
        if self.process:
            self.process.kill()
            self.process.wait()
            self.connection.close()
            self.folder.cleanup()
            self.process = None


def main():
    serve(sys.argv[1], int(sys.argv[2]), sys.argv[3])
