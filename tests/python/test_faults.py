"""Memory and disks that run out raise the usual exceptions, and leave latens working."""

import errno
import resource
import subprocess
import sys
import textwrap

import pytest

import latens
from support import SANITIZED, STORED, ssm_example

MODELS = {
    "hmm.json": lambda: latens.hmm.load(STORED / "hmm_dwell_1.json"),
    "hmm.json.gz": lambda: latens.hmm.load(STORED / "hmm_dwell_1.json"),
    "model.ssm": lambda: ssm_example("nile"),
    "graph.uai": lambda: latens.graph.load(STORED / "graph_names_1.uai"),
    "loglinear.json": lambda: latens.graph.load_loglinear(STORED / "loglinear_1.json"),
    "model.crf": lambda: latens.crf.load(STORED / "crf_1.crf"),
    "prior.json": lambda: latens.bayes.load(STORED / "prior_1.json"),
}


@pytest.mark.parametrize("name", MODELS)
def test_saving_to_a_full_disk(name, tmp_path):
    model, path = MODELS[name](), tmp_path / name
    path.symlink_to("/dev/full")
    with pytest.raises(OSError, match=f"cannot write .*{name}") as failure:
        model.save(path)
    assert failure.value.errno == errno.ENOSPC

    path.unlink()
    path.write_text("old")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10, limits[1]))
    try:
        with pytest.raises(OSError, match=f"cannot write .*{name}") as failure:
            model.save(path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert failure.value.errno == errno.EFBIG
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "old"


JOBS = """
    import numpy as np
    from latens import bayes, crf, graph, hmm, ssm

    def jobs(n):
        counts = np.arange(n) % 7
        model = hmm.load("{stored}/hmm_sparse_1.json")
        grid = np.arange(2.0 * (n // 20) * 20).reshape(20, -1, 2) % 5 + 1
        nile = ssm.load("{stored}/../../../examples/nile.ssm")
        words = [[["a", f"w{{i % 99}}"] for i in range(n // 20)]]
        return [
            lambda: model.smooth(counts).probs[-1, 0],
            lambda: hmm.fit(counts, 2, "poisson", max_iter=2, restarts=1, seed=1).loglik,
            lambda: nile.smooth([1.0, 2.0, 3.0], particles=n, seed=1).loglik,
            lambda: graph.grid(grid, [[2, 1], [1, 2]]).decode().log_weight,
            lambda: crf.fit(words, [["X", "Y"] * (n // 40)], max_iter=2).objective,
            lambda: bayes.changepoints(counts, bayes.GammaPoisson(1, 1), changes=1).log_evidence,
        ]
"""


def run_script(text):
    script = textwrap.dedent(JOBS.format(stored=STORED)) + textwrap.dedent(text)
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.skipif(SANITIZED, reason="a sanitizer reserves terabytes of addresses")
def test_jobs_under_a_rising_cap_on_memory():
    run_script("""
        import resource
        from pathlib import Path

        usual, n_refusals = resource.getrlimit(resource.RLIMIT_AS), 0
        for small, job in zip(jobs(200), jobs(100_000)):
            small()
            room, result = 1 << 14, None
            while result is None:
                used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
                resource.setrlimit(resource.RLIMIT_AS, (used + room, usual[1]))
                try:
                    result = job()
                except MemoryError:
                    room += room // 3
                    n_refusals += 1
                resource.setrlimit(resource.RLIMIT_AS, usual)
            assert result == job()
        assert n_refusals
    """)


def test_each_of_pythons_allocations_may_fail():
    """The result is then the usual one, or a MemoryError, or NumPy's own SystemError."""
    pytest.importorskip("_testcapi")
    run_script(f"""
        from types import MappingProxyType

        import _testcapi

        counts = np.arange(20.0) % 7
        path = "{STORED}/prior_1.json"
        tagger = crf.Model(["X", "Y"], np.zeros((2, 2)), {{"a": {{"X": 1}}}})
        words = [[MappingProxyType({{"a": np.float32(2)}})]]
        for job in [
            lambda: hmm.fit(counts, 2, "poisson", max_iter=1, restarts=2, seed=5).loglik,
            lambda: bayes.load(path).to_text(),
            lambda: tagger.loglik(words, [["X"]]),
        ]:
            usual, n, last_failure = job(), 0, 0
            while n < last_failure + 50:
                _testcapi.set_nomemory(n, n + 1)
                try:
                    result = job()
                except (MemoryError, SystemError):
                    result, last_failure = usual, n
                finally:
                    _testcapi.remove_mem_hooks()
                assert result == usual, n
                n += 1
            assert last_failure > 0
    """)
