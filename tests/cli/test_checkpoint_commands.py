"""Commands that are killed, stopped or refused, and what they then make of their checkpoints."""

import json
import os
import pty
import random
import re
import resource
import shutil
import signal
import struct
import subprocess
import time
import zlib
from contextlib import suppress
from pathlib import Path

import pytest

import latens
from support import ROOT

STORED = ROOT / "tests" / "python" / "stored" / "checkpoints"
KILLS = 200

# Each takes under a third of a second. STORED has their inputs, and for each a checkpoint from the
# release that brought it, so add to these and never change them.
JOBS = {
    "hmm_fit": "hmm fit counts.csv --states 4 --emission poisson --restarts 3",
    "hmm_compare": "hmm fit counts.csv --states 1-3 --emission poisson",
    "hmm_dwell": "hmm fit counts.csv --states 2 --emission poisson --dwell poisson",
    "hmm_direct": "hmm fit counts.csv --states 4 --emission neg_binomial --tied size --restarts 3",
    "hmm_mode": "hmm fit counts.csv --states 3 --emission poisson --stickiness 2 --restarts 4",
    "hmm_posterior": "hmm posterior counts.json counts.csv --seed 1 --warmup 500 --draws 100",
    "ssm_filter": "ssm filter volatility.ssm counts.csv --particles 1000 --seed 1",
    "ssm_loglik": "ssm loglik volatility.ssm counts.csv --particles 1000 --replicates 4 --seed 1",
    "ssm_smooth": "ssm smooth volatility.ssm counts.csv --particles 200 --draws 3 --seed 1",
    "ssm_iterated": "ssm fit volatility.ssm returns.csv --particles 200 --max-iter 20 --seed 1",
    "ssm_direct": "ssm fit level.ssm counts.csv",
    "ssm_profile": "ssm profile level.ssm counts.csv --vary a=0.2,0.5,0.8",
    "ssm_posterior": "ssm posterior level.ssm returns.csv --draws 200 --warmup 200 --seed 1",
    "graph_em": "graph fit greenhouse.bif beds.csv --restarts 60 --tol 1e-12",
    "graph_loglinear": "graph fit-loglinear plots.csv borders.csv --tol 1e-12",
    "graph_sliced": "graph marginals grid.uai --memory 60000",
    "graph_gibbs": "graph marginals grid.uai --method gibbs --max-iter 2000 --seed 1",
    "crf_fit": "crf fit names.txt --l2 0.001",
}
ENDED = {
    "graph_loglinear": (JOBS["graph_loglinear"], "loglik", -6.025166096388),
    "ssm_profile": (
        "ssm profile volatility.ssm returns.csv --particles 100 --starts 2 --vary mu=-1,0 --seed 1",
        "logliks",
        [-76.00787064706, -75.80668219432],
    ),
}
FIT = JOBS["hmm_fit"].split()
ENDLESS = [*JOBS["hmm_posterior"].split(), "--warmup", "1e9", "--checkpoint", "saved"]
SAVED, LOCK = Path("saved"), Path(".saved.lock")


@pytest.fixture
def command(command):
    shutil.copytree(STORED, ".", dirs_exist_ok=True)
    return command


def words_of(job):
    return [*JOBS[job].split(), "--json"]


def start(command, *words, **options):
    """A process that has the checkpoint's lock, or has ended."""
    LOCK.unlink(missing_ok=True)
    with Path("out").open("wb") as out:
        process = subprocess.Popen(
            [command.path, *words], stdout=out, stderr=subprocess.PIPE, text=True, **options
        )
    while not LOCK.exists() and process.poll() is None:
        time.sleep(0.0005)
    return process


def step_in(notes):
    found = re.search(r"resumed from checkpoint \S+, at step (\d+)", notes)
    return found and int(found[1])


def leftovers():
    return [path.name for path in Path().glob(".*")]


@pytest.mark.parametrize("job", JOBS)
def test_a_job_that_is_killed_at_random_moments_ends_with_the_same_bits(job, command):
    began = time.monotonic()
    expected = command(*words_of(job))
    reach = (time.monotonic() - began) / 3
    words = [*words_of(job), "--checkpoint", "saved", "--checkpoint-every", str(reach / 20)]
    chance, kills, resumed = random.Random(job), 0, 0
    while kills * len(JOBS) < KILLS or not resumed or SAVED.exists():
        process = start(command, *words, "--threads", str(chance.randint(1, 3)))
        if kills * len(JOBS) < KILLS or not resumed:
            time.sleep(chance.uniform(0, reach))
            process.kill()
        notes = process.communicate()[1]
        resumed += step_in(notes) is not None
        if process.returncode == -signal.SIGKILL:
            kills += 1
            reach *= 1 if resumed else 1.1
            assert kills < 20 * KILLS
            continue
        assert process.returncode == 0, notes
        assert Path("out").read_text() == expected
        assert not leftovers()
        SAVED.unlink()
        reach *= 0.8


@pytest.mark.parametrize("path", sorted(path.name for path in STORED.glob("*.checkpoint")))
def test_a_stored_checkpoint_resumes(path, command):
    words = words_of(path.rpartition("_")[0])
    done = command.run(*words, "--checkpoint", path)
    assert step_in(done.stderr) is not None
    assert command(*words, "--checkpoint", path) == done.stdout
    figure = re.compile(
        r'"(?:loglik|log_z|mean|objective|logliks|probs|draws|marginals)":.*?(-?\d+\.\d[\d.e+-]*)',
        re.DOTALL,
    )
    found, unbroken = (float(figure.search(text)[1]) for text in (done.stdout, command(*words)))
    if path == "graph_loglinear_1.checkpoint":  # its penalty is on the features as they are
        unbroken = ENDED["graph_loglinear"][2]
    assert found == pytest.approx(unbroken, rel=0.3 if "--seed" in words else 1e-4)


@pytest.mark.parametrize("name", ENDED)
def test_a_job_that_an_older_method_ended_gives_what_it_gave(name, command):
    job, figure, expected = ENDED[name]
    done = command.run(*job.split(), "--json", "--checkpoint", f"ended/{name}.checkpoint")
    assert "a fresh run may fit better" in done.stderr
    assert json.loads(done.stdout)[figure] == pytest.approx(expected, rel=1e-9)


def test_every_job_has_a_stored_checkpoint():
    assert {path.name.rpartition("_")[0] for path in STORED.glob("*.checkpoint")} == set(JOBS)


@pytest.mark.skipif(latens.simd() == "base", reason="there is one kernel set")
def test_another_kernel_set_says_that_the_bits_may_differ(command):
    words = [*JOBS["hmm_dwell"].split(), "--checkpoint", "saved", "--quiet"]
    first = command.json(*words, env=os.environ | {"LATENS_SIMD": "base"})
    assert re.search("base kernels.*bits may differ", command.run(*words).stderr)
    again = command.json(*words)
    assert (again["restarts"], again["loglik"]) == pytest.approx(
        (first["restarts"], first["loglik"])
    )


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_saves_at_once(number, command):
    steps = set()
    for attempt in range(1, 15):
        process = start(command, *ENDLESS, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL))
        time.sleep(0.1 * attempt)
        process.send_signal(number)
        notes = process.communicate()[1]
        assert process.returncode == -number
        assert not leftovers()
        steps |= {step_in(notes)} - {None}
        if len(steps) > 1 and "run the same again" in notes:
            return
    pytest.fail("no stop saved the steps since the last")


def test_two_runs_do_not_share_a_file(command):
    process = start(command, *ENDLESS, "--checkpoint-every", "0")
    try:
        while not SAVED.exists():
            time.sleep(0.005)
        assert "saved is in use by another run" in command.error(*ENDLESS)
        assert LOCK.exists()
    finally:
        process.kill()
        process.communicate()


def test_a_full_disk_keeps_the_last_good_file_and_the_job_goes_on(command):
    words = [*words_of("hmm_compare"), "--checkpoint", "saved", "--checkpoint-every", "0"]
    expected = command(*words)
    room = SAVED.stat().st_size // 4
    SAVED.unlink()
    done = command.run(
        *words, "--quiet", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room,) * 2)
    )
    assert done.stdout == expected
    assert re.fullmatch(
        "latens: cannot write checkpoint saved: .*; the last good one is kept\n", done.stderr
    )
    assert not leftovers()
    done = command.run(*words)
    assert "resumed" in done.stderr
    assert done.stdout == expected


def test_a_disk_that_is_really_full_keeps_the_last_good_file(command):
    Path("disk").mkdir()
    private = ["unshare", "-Urm", "sh", "-c"]
    mount = "mount -t tmpfs -o size=256k none disk"
    if not shutil.which("unshare") or subprocess.run([*private, mount], check=False).returncode:
        pytest.skip("a small file system cannot be mounted here")
    stored, words = "hmm_posterior_1.checkpoint", words_of("hmm_posterior")
    script = f"""{mount}; cp {stored} disk/saved; cat /dev/zero >disk/filler 2>/dev/null
        "$@" --checkpoint disk/saved --checkpoint-every 0 --quiet && cp -a disk after"""
    done = subprocess.run(
        [*private, script, "sh", command.path, *words], capture_output=True, text=True, check=True
    )
    assert done.stderr.count("No space left on device; the last good one is kept") == 1
    assert sorted(os.listdir("after")) == ["filler", "saved"]
    assert Path("after/saved").read_bytes() == Path(stored).read_bytes()
    assert done.stdout == command(*words, "--checkpoint", stored)


def steps_saved():
    """The steps done by each job in the file."""
    found = re.findall(rb"\x04doneQ\x01\x00{7}(.{8})", SAVED.read_bytes(), re.DOTALL)
    return [int.from_bytes(each, "little") for each in found]


def test_a_kill_loses_only_the_steps_since_the_last_write(command):
    """The file is rewritten as the job goes, and a run resumes from the very step in it."""
    reached = 0
    for _ in range(3):
        process = start(command, *ENDLESS, "--checkpoint-every", "0.01")
        seen = {reached}
        while len(seen) < 3 and process.poll() is None:
            seen |= set(steps_saved()[-1:] if SAVED.exists() else [])
            time.sleep(0.002)
        process.kill()
        assert (step_in(process.communicate()[1]) or 0) == reached == min(seen)
        reached = steps_saved()[-1]
        assert reached >= max(seen)


@pytest.mark.parametrize(
    "job", ["hmm_fit", "hmm_posterior", "ssm_filter", "ssm_smooth", "ssm_iterated"]
)
def test_a_resumed_job_draws_the_same_picture(job, command):
    expected = command(*words_of(job), "--plot", "unbroken.svg")
    words = [*words_of(job), "--plot", "p.svg", "--checkpoint", "saved", "--checkpoint-every", "0"]
    process = start(command, *words)
    while not SAVED.exists() and process.poll() is None:
        time.sleep(0.0005)
    process.kill()
    process.communicate()
    for _ in ("resumed", "read back"):
        Path("p.svg").unlink(missing_ok=True)
        done = command.run(*words)
        assert "resumed" in done.stderr
        assert (done.stdout, Path("p.svg").read_text()) == (
            expected,
            Path("unbroken.svg").read_text(),
        )


def test_a_filter_that_was_saved_without_a_band_cannot_be_drawn(command):
    words = [*words_of("ssm_filter"), "--checkpoint", "ssm_filter_1.checkpoint", "--plot", "p.svg"]
    assert "in its quantiles" in command.error(*words)


def test_a_terminal_is_shown_the_progress_and_left_clean(command):
    screen, terminal = pty.openpty()
    words, shown = [command.path, *ENDLESS], b""
    with subprocess.Popen(words, stderr=terminal, env=os.environ | {"TERM": "xterm"}) as process:
        os.close(terminal)
        with suppress(OSError):
            while chunk := os.read(screen, 4096):
                shown += chunk
                if b" left" in shown:
                    process.terminate()
    os.close(screen)
    assert re.search(rb"\rposterior: \d+%, about [^\r]* left\x1b\[K", shown)
    assert re.search(rb"\r\x1b\[K[^\r]*run the same again\r\n$", shown)


def with_version_2(whole):
    body = whole[:-4].replace(
        b"versionQ" + struct.pack("<QQ", 1, 1), b"versionQ" + struct.pack("<QQ", 1, 2)
    )
    return body + struct.pack("<I", zlib.crc32(body))


def with_other_field(whole):
    body = whole[:-4].replace(b"history", b"mystery")
    return body + struct.pack("<I", zlib.crc32(body))


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda whole: b"", "is damaged: it is empty"),
        (lambda whole: whole[:5], "is damaged: it is cut short"),
        (lambda whole: whole[:-100], "is damaged: its checksum is wrong"),
        (lambda whole: whole + b"\n", "is damaged: its checksum is wrong"),
        (lambda whole: whole[:900] + bytes([whole[900] ^ 1]) + whole[901:], "is damaged"),
        (lambda whole: b"year,count\n1900,13\n", "was not saved by latens"),
        (lambda whole: (STORED / "hmm_posterior_1.checkpoint").read_bytes(), "belongs to"),
        (lambda whole: (STORED / "hmm_mode_1.checkpoint").read_bytes(), "differs from this run"),
        (with_version_2, "has format version 2"),
        (with_other_field, 'is damaged: its "history" is not valid'),
    ],
)
def test_a_damaged_or_foreign_file_is_refused_and_left_alone(spoil, words, command):
    content = spoil(Path("hmm_fit_1.checkpoint").read_bytes())
    SAVED.write_bytes(content)
    assert f"latens: checkpoint saved {words}" in command.error(*FIT, "--checkpoint", "saved")
    assert SAVED.read_bytes() == content
    assert not leftovers()


@pytest.mark.parametrize(
    ("more", "status", "words"),
    [
        ("--checkpoint ./counts.csv", 2, "also reads or writes"),
        ("--checkpoint new.json -o ./new.json", 2, "also reads or writes"),
        ("--checkpoint-every 5", 2, "needs --checkpoint"),
        ("--checkpoint saved --checkpoint-every -1", 2, "0 seconds or more"),
        ("--checkpoint .", 1, "must be an ordinary file"),
        ("--checkpoint absent/saved", 1, "cannot write checkpoint absent/saved"),
    ],
)
def test_a_checkpoint_that_cannot_work_is_refused_at_the_start(more, status, words, command):
    assert words in command.error(*FIT, *more.split(), status=status)


def test_a_command_without_a_seed_takes_that_of_its_checkpoint(command):
    words = ["hmm", "posterior", "counts.json", "counts.csv", "--draws", 9, "--warmup", 0]
    first = command.run(*words, "--checkpoint", "saved")
    assert command(*words, "--checkpoint", "saved") == first.stdout
    assert command(*words, "--seed", re.search(r"--seed (\d+)", first.stderr)[1]) == first.stdout


FILTERS = {
    "hmm_filter_1.state": ["hmm", "filter", "counts.json", "-"],
    "changepoints_1.state": ["bayes", "changepoints", "gamma_poisson(1, 1)", "-", "--online"],
    "ssm_kalman_1.state": ["ssm", "filter", "level.ssm", "-"],
}


def last_rows(command, words, rows, *more):
    found = command.rows(*words, "--header", "yes", *more, stdin="y\n" + "".join(rows))
    return [float(value) for row in found[-20:] for value in row.values()]


@pytest.mark.parametrize("stored", FILTERS)
def test_a_filter_goes_on_from_one_command_to_the_next(stored, command):
    words, rows = FILTERS[stored], Path("counts.csv").read_text().splitlines(keepends=True)[1:]
    expected = pytest.approx(last_rows(command, words, rows[:50]), rel=1e-9)
    last_rows(command, words, rows[:30], "--state", "saved")
    before = SAVED.read_bytes()
    bad = "inf" if "ssm" in words else "-1"
    assert "input:3:" in command.error(*words, "--state", "saved", stdin=f"y\n1\n{bad}\n")
    assert SAVED.read_bytes() == before
    assert last_rows(command, words, rows[30:50], "--state", "saved") == expected
    assert last_rows(command, words, rows[30:50], "--state", stored) == expected
    assert "not saved by latens" in command.error(*words, "--state", "counts.csv", stdin="y\n1\n")


def test_a_particle_filter_goes_on_with_the_seed_of_its_state(command):
    words = ["ssm", "filter", "volatility.ssm", "-", "--particles", 100, "--quantiles", 0.5]
    rows = Path("counts.csv").read_text().splitlines(keepends=True)[1:]
    seed = command.json(*words, "--state", "saved", stdin="y\n" + "".join(rows[:30]))["seed"]
    expected = last_rows(command, words, rows[:50], "--seed", seed)
    assert "its seed" in command.error(*words, "--state", "saved", "--seed", 1, stdin="y\n1\n")
    assert last_rows(command, words, rows[30:50], "--state", "saved") == expected
    assert "--checkpoint" in command.error(
        *words, "--state", "saved", "--checkpoint", "other", stdin="y\n1\n", status=2
    )
    stored = ["--state", "ssm_particles_1.state"]
    found = command.json(*words, *stored, stdin="y\n" + "".join(rows[30:50]))
    whole = command.json(*words, "--seed", 1, stdin="y\n" + "".join(rows[:50]))
    assert (found["seed"], found["loglik"]) == (1, pytest.approx(whole["loglik"], rel=0.1))
