"""Work on a Dask cluster gives the results of one machine, or is refused."""

import os
import pickle
import signal
import subprocess
import sys

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal

import latens
from hmm_kinds import MODELS, SHAPES, STICKY, simulate
from latens import bayes, graph, hmm, ssm
from latens._dask import pieces, tasks

PLAIN = hmm.Model([0.5, 0.5], STICKY, {"y": hmm.Normal([0, 4], [1, 1])})
FEW = {"max_iter": 3, "tol": 0, "restarts": 1}


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            local_directory=str(tmp_path_factory.mktemp("dask")),
            silence_logs=50,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def rounds(monkeypatch):
    """The number of tasks in each round that the library sends."""
    counts, send = [], tasks.Workers.__call__

    def count(workers, requests):
        counts.append(len(requests))
        return send(workers, requests)

    monkeypatch.setattr(tasks.Workers, "__call__", count)
    return counts


def watch_replies(monkeypatch):
    """The bytes that come back from the partitions in each round."""
    sizes, ask = [], pieces.Pieces.ask

    def weigh(*arguments):
        replies = ask(*arguments)
        sizes.append(sum(map(len, replies)))
        return replies

    monkeypatch.setattr(pieces.Pieces, "ask", weigh)
    return sizes


def panel(model=PLAIN, n_rows=900, n_sequences=9, mixed=False):
    """Sequences of unequal lengths, one after another or shuffled together."""
    rng = np.random.default_rng(n_rows)
    ids = np.sort(rng.integers(n_sequences, size=n_rows))
    frame = simulate(model, n_rows).drop(columns="state").assign(id=(ids * 7) % n_sequences)
    if mixed:
        frame = frame.iloc[np.argsort(np.argsort(rng.permutation(ids), kind="stable"))]
    return frame.set_axis(pd.RangeIndex(5, 5 + 2 * n_rows, 2))


def cut(frame, *ends):
    """Partitions that end at these rows. A repeat makes an empty one."""
    spans = zip([0, *ends], [*ends, len(frame)], strict=True)
    parts = [dask.delayed(frame.iloc[first:end]) for first, end in spans]
    return dd.from_delayed(parts, frame.iloc[:0], verify_meta=False)


def assert_same_fit(spread, alone, rtol=1e-9):
    for name in ("iterations", "restarts", "agreed", "n_observations", "warnings", "method"):
        assert getattr(spread, name) == getattr(alone, name)
    assert_allclose(spread.history, alone.history, rtol)
    pd.testing.assert_frame_equal(spread.to_pandas(), alone.to_pandas(), rtol=rtol, atol=rtol)


def check_fit(client, frame, ends, *arguments, **options):
    spread = hmm.fit(cut(frame, *ends), *arguments, by="id", client=client, **options)
    alone = hmm.fit(frame, *arguments, by="id", **options)
    assert_same_fit(spread, alone, 1e-7)
    return spread, alone


def same_refusal(on_cluster, alone):
    with pytest.raises(latens.Error) as expected:
        alone()
    with pytest.raises(type(expected.value)) as found:
        on_cluster()
    assert (str(found.value), found.value.row) == (str(expected.value), expected.value.row)
    return found.value


# ---- Fits by partition


def test_default_starts_and_standard_errors_are_those_of_one_machine(client):
    frame = panel(n_rows=9000)  # more than the sample that starts are made from
    spread, alone = check_fit(client, frame, [0, 2500, 2500, 2530, 7001], 2, "normal", restarts=2)
    assert spread.converged and str(spread) == str(alone)
    pd.testing.assert_frame_equal(spread.estimates(), alone.estimates(), rtol=1e-6)


@pytest.mark.parametrize("kind", ["moving transitions", "centred lags", "dwell times", "trials"])
def test_kinds_of_model_from_interleaved_rows(client, kind):
    frame = panel(MODELS[kind], mixed=True)
    check_fit(client, frame, [400], **{"emission": "normal", "column": "y"} | SHAPES[kind], **FEW)


@pytest.mark.parametrize("kind", ["sparse and stationary", "mostly zeros", "all at once"])
def test_a_start_keeps_its_structure(client, kind):
    check_fit(client, panel(MODELS[kind]), [400], start=MODELS[kind], max_iter=2, tol=0)


def test_symbols_and_known_states_come_from_all_partitions(client):
    frame = panel()
    frame["number"] = np.where(frame.index > 1500, 1 / 3, np.where(frame.y > 2, 10, 9))
    frame["word"] = np.where(frame.index < 50, None, np.where(frame.index > 900, "a", "b"))
    frame["mood"] = None
    frame.loc[[7, 1801], "mood"] = ["wet", "dry"]
    emission = {"number": "categorical", "word": "categorical"}
    spread, _ = check_fit(client, frame, [20, 400], None, emission, known="mood", **FEW)
    assert spread.model.states == ("dry", "wet")
    assert spread.model.emission["number"].symbols == (str(1 / 3), "9", "10")


def test_default_priors_have_the_scale_of_all_the_data(client):
    frame = panel()
    frame.loc[frame.id == frame.id.iloc[0], "y"] = np.nan
    check_fit(client, frame, [150, 500], 2, "normal", prior="default", **FEW)


def test_numbers_of_states_are_compared(client):
    spread, alone = check_fit(client, panel(), [400], range(1, 3), "normal", **FEW)
    assert spread.by_bic == alone.by_bic == 2


def test_a_checkpoint_resumes_and_is_tied_to_the_partitions(client, tmp_path, monkeypatch):
    def fit(frame, **more):
        return hmm.fit(cut(frame, 400), start=PLAIN, by="id", max_iter=3, client=client, **more)

    first = fit(panel(), checkpoint=tmp_path / "saved")
    asked = watch_replies(monkeypatch)
    assert str(fit(panel(), checkpoint=tmp_path / "saved")) == str(first)
    assert len(asked) == 3  # two to survey the data, and a pass to restore the counts
    with pytest.raises(latens.InputError, match="data"):
        fit(panel().assign(y=lambda frame: -frame.y), checkpoint=tmp_path / "saved")


def test_only_statistics_travel(client, monkeypatch):
    sizes = watch_replies(monkeypatch)
    hmm.fit(cut(panel(n_rows=50_000), 20_000), 2, "normal", by="id", client=client, **FEW)
    assert len(sizes) == 6 and sorted(sizes)[-2] < 1000 and max(sizes) < 40_000


# ---- Inference by partition


@pytest.mark.parametrize("mixed", [False, True])
def test_verbs_keep_the_rows_and_partitions_of_the_data(client, mixed):
    model, frame = MODELS["lags"], panel(MODELS["lags"], mixed=mixed)
    spread = cut(frame, 0, 130, 140, 600)
    each = model.loglik(spread, by="id", per_sequence=True, client=client)
    assert_allclose(each, model.loglik(frame, by="id", per_sequence=True), 1e-12)

    found = model.smooth(spread, by="id", transition_counts=True, client=client)
    alone = model.smooth(frame, by="id", transition_counts=True)
    assert_allclose(found.loglik, alone.loglik, 1e-12)
    assert_allclose(found.transition_counts, alone.transition_counts, 1e-10)
    assert "900 rows on the workers" in repr(found) and "_whole" not in vars(found)
    partitions = client.gather(client.compute(found.to_dask().to_delayed()))
    assert [len(own) for own in partitions] == [0, 130, 10, 460, 300]
    pd.testing.assert_frame_equal(pd.concat(partitions), alone.to_pandas(), atol=1e-12)
    assert_allclose(pickle.loads(pickle.dumps(found)).probs, alone.probs, atol=1e-12)

    path, own = model.decode(spread, by="id", client=client), model.decode(frame, by="id")
    assert_allclose(path.logprob, own.logprob, 1e-12)
    pd.testing.assert_frame_equal(path.to_pandas(), own.to_pandas())
    assert list(path.segments()) == list(own.segments())


def test_sequences_may_be_told_apart_by_the_index_and_a_column(client):
    frame = panel(mixed=True).assign(half=lambda own: np.where(own.index < 700, "a", "b"))
    spread = dd.from_pandas(frame.set_index("id"), npartitions=3)
    frame = spread.compute(scheduler="sync")
    found = PLAIN.filter(spread, by=["id", "half"], client=client)
    assert_allclose(found.increments, PLAIN.filter(frame, by=["id", "half"]).increments, 1e-12)
    assert found.to_dask().divisions == spread.divisions


def test_one_sequence_must_lie_in_one_partition(client):
    frame = panel()[["y"]]
    assert PLAIN.loglik(cut(frame, 0, 900), client=client) == PLAIN.loglik(frame)
    assert PLAIN.loglik(cut(frame.iloc[:0], 0), client=client) == 0
    with pytest.raises(latens.InputError, match=r"lie in 2 partitions.*repartition"):
        hmm.fit(cut(frame, 400), 2, "normal", client=client)


def test_interleaved_sequences_are_shared_out_evenly(client):
    frame = cut(panel(n_rows=2000, n_sequences=40, mixed=True), 500, 1000, 1500)
    sizes = pieces.Pieces(client, frame, pieces.Reading("id", False, None), False).sizes
    assert len(sizes) == 4 and sizes.max() < 600


def test_pieces_move_only_to_even_out_the_workers():
    threads = {"a": 1, "b": 1, "c": 2}
    assert pieces.plan_moves(list("abcc"), [5] * 4, threads) == {}
    assert sorted(pieces.plan_moves(["a"] * 8, [5] * 8, threads).values()) == list("bbcccc")


@pytest.mark.parametrize(("column", "value"), [("y", np.inf), ("y", "x"), ("y", []), ("id", None)])
def test_a_bad_row_has_its_number_in_the_whole_frame(client, column, value):
    frame = panel(mixed=True).astype({column: object})
    frame.iat[777, frame.columns.get_loc(column)] = value
    with dask.config.set({"dataframe.convert-string": False}):
        spread = cut(frame, 300, 600)
    for call in (PLAIN.decode, lambda *data, **more: hmm.fit(*data, start=PLAIN, **more)):
        error = same_refusal(
            lambda call=call: call(spread, by="id", client=client),
            lambda call=call: call(frame, by="id"),
        )
        assert error.row == 777


def test_dates_that_run_backwards_are_refused_as_on_one_machine(client):
    frame = panel().assign(day=pd.date_range("2020-01-01", periods=900)[::-1])
    for call in (PLAIN.smooth, lambda *data, **more: hmm.fit(*data, start=PLAIN, **more)):
        error = same_refusal(
            lambda call=call: call(cut(frame, 300, 600), by="id", client=client),
            lambda call=call: call(frame, by="id"),
        )
        assert "runs backwards" in str(error)


def test_what_cannot_go_by_partition_is_refused(client):
    frame = panel()
    spread = cut(frame, 400)
    for call, words in [
        (lambda: PLAIN.smooth(spread, by="id"), "give a client"),
        (lambda: PLAIN.smooth(frame, by="id", client=client), "must be a Dask DataFrame"),
        (lambda: PLAIN.smooth(spread, by="id", client="here"), "distributed.Client is needed"),
        (lambda: PLAIN.smooth(spread, lengths=[900], client=client), "by, not lengths"),
        (lambda: PLAIN.smooth(spread, by=frame.id, client=client), "name of a column"),
        (lambda: PLAIN.smooth(spread, by="di", client=client), 'no column "di"'),
        (lambda: hmm.fit(cut(frame[:0], 0), start=PLAIN, by="id", client=client), "no rows"),
        (lambda: PLAIN.smooth(frame, by="id").to_dask(), "to_pandas"),
        (lambda: hmm.fit(spread, start=PLAIN, known=frame.id, client=client), "name of a column"),
        (lambda: hmm.posterior(PLAIN, spread, client=client), "compute"),
    ]:
        with pytest.raises(latens.InputError, match=words):
            call()
    same_refusal(
        lambda: hmm.fit(cut(frame.assign(y=3.0), 400), 2, "normal", by="id", client=client),
        lambda: hmm.fit(frame.assign(y=3.0), 2, "normal", by="id"),
    )


NET = graph.bayes_net(
    {"a": ["no", "yes"], "b": 2, "c": 3},
    {"b": "a", "c": "b"},
    {"a": [0.3, 0.7], "b": [[1, 0], [0.4, 0.6]], "c": [[0.2, 0.3, 0.5], [0.6, 0.3, 0.1]]},
)


def evidence():
    rng = np.random.default_rng(1)
    columns = {"a": rng.choice(["no", "yes", None], 60), "b": rng.choice([0, 1, np.nan], 60)}
    return pd.DataFrame(columns | {"id": np.arange(60)}, index=np.arange(60)[::-1])


def test_graph_evidence(client):
    frame = evidence()
    spread = cut(frame, 25, 25)
    assert_allclose(NET.log_z(spread, client=client), NET.log_z(frame), atol=1e-14)
    for verb in (NET.marginals, NET.decode):
        found, alone = verb(spread, keep="id", client=client), verb(frame, keep="id")
        table = client.compute(found.to_dask()).result()
        pd.testing.assert_frame_equal(table, alone.to_pandas())
        pd.testing.assert_frame_equal(found.to_pandas(), alone.to_pandas())
        assert (found.used, found.exact) == (alone.used, True)
    frame.iat[40, 0] = "maybe"
    same_refusal(lambda: NET.decode(cut(frame, 25), client=client), lambda: NET.decode(frame))


def test_each_row_of_evidence_keeps_its_random_numbers(client):
    frame, options = evidence()[["b"]], {"method": "gibbs", "seed": 3, "max_iter": 50}
    found = NET.marginals(cut(frame, 25), client=client, **options)
    alone = NET.marginals(frame, **options)
    assert_array_equal(found["c"], alone["c"])
    assert_array_equal(found.converged, alone.converged)
    assert (found.rhat, found.ess, found.warning) == (alone.rhat, alone.ess, alone.warning)


def test_dask_is_not_imported_until_it_is_used():
    code = "import sys, latens; assert not {'dask', 'distributed'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


# ---- Starts and chains as tasks


@pytest.mark.parametrize(
    "options",
    [
        {"states": 3, "restarts": 4},
        {"states": 2, "restarts": 2, "dwell": "poisson", "tied": ["sd"], "longest_dwell": 10},
        {"states": [1, 2], "restarts": 2, "prior": bayes.NormalInverseGamma(0, 1, 2, 2)},
    ],
)
def test_restarts_as_tasks(client, rounds, options):
    frame = panel(mixed=True)
    spread = hmm.fit(frame, emission="normal", by="id", client=client, **options)
    alone = hmm.fit(frame, emission="normal", by="id", **options)
    assert (spread.model.to_json(), str(spread)) == (alone.model.to_json(), str(alone))
    assert rounds[0] == options["restarts"]


def test_gibbs_chains_as_tasks(client, rounds):
    options = {"chains": 3, "draws": 20, "warmup": 5, "seed": 2, "by": "id"}
    spread = hmm.posterior(PLAIN, panel(), client=client, **options)
    np.testing.assert_equal(
        dict(spread.draws), dict(hmm.posterior(PLAIN, panel(), **options).draws)
    )
    assert rounds == [3]


LEVEL = ssm.Model("""
    param level = 1 ~ normal(0, 3)
    param noise = 0.5 in (0, inf) ~ lognormal(0, 1)
    initial { x ~ normal(0, 1) }
    step    { x ~ normal(0.5 * x, noise) }
    observe { y ~ normal(level + x, 1) }""")
SERIES = pd.DataFrame({"y": np.random.default_rng(0).normal(2, 1.5, 24), "id": [0, 1] * 12})


@pytest.mark.parametrize("options", [{}, {"particles": 40, "max_iter": 4}])
def test_state_space_starts_and_profile_points_as_tasks(client, rounds, options):
    job = LEVEL, SERIES, "noise", [0.3, 0.8, 1.5, 3]
    options = options | {"starts": 3, "by": "id", "per_series": "level"}
    spread, alone = ssm.profile(*job, client=client, **options), ssm.profile(*job, **options)
    pd.testing.assert_frame_equal(spread.to_pandas(), alone.to_pandas(), check_exact=True)
    assert_array_equal(spread.best.start_logliks, alone.best.start_logliks)
    assert repr(ssm.fit(LEVEL, SERIES, client=client, **options)) == repr(alone.best)
    assert set(rounds) == {3, 4}


def test_a_checkpoint_holds_the_rounds_that_have_ended(client, rounds, tmp_path):
    options = {"starts": 2, "client": client, "checkpoint": tmp_path / "saved"}
    first, again = (ssm.profile(LEVEL, SERIES.y, "noise", [1, 2, 3], **options) for _ in range(2))
    assert repr(first) == repr(again) and rounds == [2, 3]


# ---- Losing a worker


def kill_during(monkeypatch, client, module, wait):
    """Kill a worker that has tasks in hand, as the given wait for answers begins."""
    client.wait_for_workers(2)
    process = min(client.run(os.getpid).values())
    gather, waits = module.gather, []

    def gather_after_loss(client, futures):
        waits.append(len(futures))
        if len(waits) == wait:
            os.kill(process, signal.SIGKILL)
        return gather(client, futures)

    monkeypatch.setattr(module, "gather", gather_after_loss)
    return waits


def test_a_fit_survives_a_worker_and_has_the_same_bits(client, monkeypatch):
    spread = cut(panel(), 200, 400, 600)
    options = {"by": "id", "client": client, "max_iter": 10, "tol": 0, "restarts": 1}
    unbroken = hmm.fit(spread, 2, "normal", **options)
    waits = kill_during(monkeypatch, client, pieces, 9)
    assert hmm.fit(spread, 2, "normal", **options).model.to_json() == unbroken.model.to_json()
    assert len(waits) > 12


def test_state_space_chains_survive_a_worker_with_the_same_bits(client, monkeypatch):
    options = {"chains": 2, "warmup": 30, "draws": 20, "paths": 3, "method": "particle", "seed": 1}
    waits = kill_during(monkeypatch, client, tasks, 4)
    spread = ssm.posterior(LEVEL, SERIES, by="id", client=client, **options)
    alone = ssm.posterior(LEVEL, SERIES, by="id", **options)
    for name in ("draws", "paths", "logliks", "n_particles", "acceptance"):
        np.testing.assert_equal(getattr(spread, name), getattr(alone, name))
    assert len(waits) == 7


def test_a_partition_that_comes_back_different_is_refused(client):
    found = pieces.Pieces(client, cut(panel(), 400), pieces.Reading("id", False, None), False)
    other = pieces.Pieces(client, cut(panel() + 1, 400), pieces.Reading("id", False, None), False)
    found.futures = other.futures
    with pytest.raises(latens.InputError, match="other rows when it was computed again"):
        found.place_of(0)
