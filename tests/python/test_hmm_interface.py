"""latens.hmm as Python sees it: data in any form, results, files, bad input, threads."""

import copy
import gzip
import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import latens
from hmm_reference import casino, random_chain, random_emission, textbook
from latens import hmm
from support import assert_stops_on_ctrl_c, threads

ROLLS = [1, 6, 6, 3, 6, 2]
HALVES = [0.5, 0.5], [[0.5, 0.5], [0.5, 0.5]]
COIN = hmm.Categorical([[0.9, 0.1], [0.2, 0.8]], "HT")
COUNTS = hmm.Poisson([1, 9])
EMISSIONS = {
    "digits": casino().emission,
    "letters": COIN,
    "one column": hmm.Normal([[0], [3]], [[1], [2]]),
    "joint": hmm.MultiNormal([[0, 1], [2, 3]], [np.eye(2), [[2, 1], [1, 2]]]),
    "named": {"n": COUNTS},
    "named and mixed": {"n": COUNTS, "side": COIN, ("a", "b"): hmm.Poisson([[1, 2], [3, 4]])},
    "unnamed and mixed": [COUNTS, COIN, COIN],
}


@pytest.mark.parametrize(
    "data",
    [
        *(np.array(ROLLS, dtype) for dtype in ("u1", "i2", "f2", "f4", ">f8", "U1", object)),
        np.repeat(ROLLS, 2)[::2],
        np.array(ROLLS[::-1])[::-1],
        np.array(ROLLS)[:, None],
        "166362",
        tuple(ROLLS),
        {"roll": ROLLS},
        pd.Series(ROLLS, dtype="Int64"),
        pd.Series(ROLLS, dtype="category"),
        pd.DataFrame({"roll": ROLLS}),
    ],
)
def test_data_in_any_form(data):
    assert casino().loglik(data) == casino().loglik(ROLLS)


def test_values_are_names_unless_codes_is_given():
    assert casino().loglik(np.array(ROLLS) - 1, codes=True) == casino().loglik(ROLLS)
    assert casino().online().update(5, codes=True).loglik == pytest.approx(casino().loglik([6]))
    with pytest.raises(latens.InputError, match="row 0"):
        hmm.Model(*HALVES, COIN).loglik([0, 1])


@pytest.mark.parametrize("emission", EMISSIONS.values(), ids=EMISSIONS)
def test_a_model_reads_its_own_draws_and_survives_storage(emission, tmp_path):
    model = hmm.Model([1 / 3, 2 / 3], [[0.7, 0.3], [0.1, 0.9]], emission, ["calm", 'é,"x"'])
    draw = model.sample(50, seed=1)
    y, frame = draw.observations, draw.to_pandas()
    loglik = model.loglik(y)
    assert model.loglik(frame.drop(columns="state")) == loglik
    model.save(tmp_path / "model.json")
    for other in (
        hmm.load(tmp_path / "model.json"),
        hmm.Model.from_json(model.to_json()),
        hmm.Model(model.initial, model.transition, model.emission, model.states),
        pickle.loads(pickle.dumps(model)),
        copy.deepcopy(model),
    ):
        assert (other.loglik(y), other.to_json()) == (loglik, model.to_json())
    fit = hmm.fit(y, start=model, max_iter=2, tol=0)
    results = [model.filter(y), model.smooth(y), model.decode(y), model.forecast(y, 3), draw, fit]
    for result, n_rows in zip(results, [50, 50, 50, 3, 50, 2], strict=True):
        table = pickle.loads(pickle.dumps(result)).to_pandas()
        assert len(table) == n_rows and table.columns.is_unique
        assert repr(result).startswith(type(result).__name__) and "\n" not in repr(result)
    assert "calm" in repr(model) and "calm" in str(model) and "calm" in str(fit)


def test_a_model_is_immutable_and_owns_its_numbers():
    rate = np.array([1.0, 9.0])
    model = hmm.Model(*HALVES, {"n": hmm.Poisson(rate)})
    rate[0] = 5
    assert model.emission.rate.tolist() == model.emission["n"].rate.tolist() == [1, 9]
    for target, name in [(model, "transition"), (model.emission, "rate")]:
        with pytest.raises(AttributeError, match="immutable"):
            setattr(target, name, 0)
        with pytest.raises(ValueError, match="read-only"):
            getattr(target, name)[0] = 0


def test_interleaved_sequences_keep_the_rows_order_and_the_index():
    frame = pd.DataFrame({"id": list("babab"), "y": [3, 0, 3, 0.2, -1]}, index=list("vwxyz"))
    model = hmm.Model([0.5, 0.5], textbook().transition, {"y": textbook().emission})
    parts = [frame[frame["id"] == key] for key in "ba"]
    for verb in (model.filter, model.smooth, model.decode):
        expected = pd.concat([verb(part).to_pandas() for part in parts]).sort_index()
        pd.testing.assert_frame_equal(verb(frame, by="id").to_pandas(), expected)
    assert_allclose(model.loglik(frame, by="id", per_sequence=True), [*map(model.loglik, parts)])
    forecast = model.forecast(frame, 2, by="id")
    assert_allclose(forecast.to_pandas().loc["a"], model.forecast(parts[1], 2).to_pandas())
    assert forecast.mean.shape == (2, 2)
    shares = model.sample_paths(frame, 4000, seed=1, by="id").mean(axis=0)
    assert_allclose(shares, model.smooth(frame, by="id").probs[:, 1], atol=4 * 0.5 / 4000**0.5)
    runs = [(run.sequence, run.start, run.end) for run in model.decode(frame, by="id").segments()]
    assert runs == [("b", 0, 2), ("b", 2, 3), ("a", 0, 2)]
    with pytest.raises(latens.InputError, match="row 3"):
        model.loglik(frame.replace(0.2, np.inf), by="id")


def test_fasta_records_become_grouped_segments(tmp_path):
    path = tmp_path / "two.fa.gz"
    path.write_bytes(gzip.compress(b">one first\r\nAAcg\r\ncT\r\n>two\r\nGGNGA\r\n"))
    genome = latens.read_fasta(path)
    assert (genome.names, genome.lengths.tolist(), genome.codes[8]) == (("one", "two"), [6, 5], -1)
    assert genome.to_pandas()["symbol"].isna().sum() == 1
    model = hmm.Model([0.25] * 4, np.eye(4) * 0.6 + 0.1, hmm.Categorical(np.eye(4), "ACGT"), "acgt")
    decoded = model.decode(genome)
    assert decoded.segments({"island": ["c", "g"]}).to_pandas().to_numpy().tolist() == [
        ["one", 0, 2, "a"],
        ["one", 2, 5, "island"],
        ["one", 5, 6, "t"],
        ["two", 0, 4, "island"],
        ["two", 4, 5, "a"],
    ]
    assert [run.name for run in decoded.segments("WSSW")] == list("WSWSW")
    assert hmm.fit(genome, 1, "categorical").model.emission.symbols == tuple("ACGT")


def test_seeds_are_reported_and_repeat():
    draw, paths = casino().sample(99), casino().sample_paths(ROLLS, 99)
    assert_array_equal(casino().sample(99, seed=draw.seed).observations, draw.observations)
    assert_array_equal(casino().sample_paths(ROLLS, 99, seed=paths.seed), paths)
    assert casino().sample(1).seed != draw.seed


def test_fit_takes_symbols_that_the_data_lacks():
    fit = hmm.fit({"roll": ROLLS}, 1, {"roll": "categorical"}, symbols={"roll": range(1, 7)})
    assert_allclose(fit.model.emission.probs, [np.bincount(ROLLS)[1:] / 6])


def test_no_rows():
    assert casino().loglik([]) == 0
    assert casino().smooth([]).probs.shape == (0, 2)
    assert len(casino().decode([]).segments()) == len(casino().sample(0).observations) == 0
    assert_allclose(casino().forecast([]).probs, [[0.5, 0.5]])


BAD_INPUT = [
    (lambda: hmm.Model([0.5, 0.5], [[1, 0], [1]], COUNTS), r"transition\[1\] has shape"),
    (lambda: hmm.Model([0.5, 0.5], np.eye(3), COUNTS), r"transition has shape \(3, 3\)"),
    (lambda: hmm.Model([0.5, 0.5], None, COUNTS), "transition"),
    (lambda: hmm.Model(np.eye(2), np.eye(2), COUNTS), "initial"),
    (lambda: hmm.Model([1.5, -0.5], np.eye(2), COUNTS), "initial"),
    (lambda: hmm.Model([], np.eye(0), COUNTS), "state"),
    (lambda: hmm.Model(*HALVES, "poisson"), "'poisson'.*hmm.Normal"),
    (lambda: hmm.Model(*HALVES, {}), "emission"),
    (lambda: hmm.Model(*HALVES, hmm.Poisson([1, 2, 3])), r"rate has shape \(3\)"),
    (lambda: hmm.Model(*HALVES, hmm.Poisson(np.ones((2,) * 4))), r"rate has shape \(2, 2, 2, 2\)"),
    (lambda: hmm.Model(*HALVES, hmm.Normal([0, 1], [1, -1])), 'state "1".*sd'),
    (lambda: hmm.Model(*HALVES, hmm.Normal([0, "x"], [1, 1])), r"mean\[1\]"),
    (lambda: hmm.Model(*HALVES, hmm.MultiNormal(np.eye(2), np.ones((2, 2, 2)))), "cov"),
    (lambda: hmm.Model(*HALVES, hmm.Categorical(np.eye(2), "abc")), "probs"),
    (lambda: hmm.Model(*HALVES, hmm.Categorical(np.eye(2), "aa")), '"a"'),
    (lambda: hmm.Model(*HALVES, COUNTS, ["only"]), "states has 1 names"),
    (lambda: hmm.Model(*HALVES, COUNTS).loglik([1, -3]), "row 1.*-3.*negative"),
    (lambda: hmm.Model(*HALVES, COUNTS).loglik([1, 2.5]), "row 1.*2.5.*whole"),
    (lambda: hmm.Model(*HALVES, {"n": COUNTS}).loglik({"m": [1]}), '"n".*"m"'),
    (lambda: textbook().loglik(pd.DataFrame({"y": [1, "two"]})), 'row 1.*"y".*two'),
    (lambda: textbook().loglik([[0, 1], [2]]), "row 1.*lengths"),
    (lambda: textbook().loglik(np.zeros((5, 2))), "reads 1 column.*has 2"),
    (lambda: textbook().loglik([0, 1, 2], lengths=[2, 2]), "lengths"),
    (lambda: textbook().loglik([0, 1, 2], lengths=[]), "lengths"),
    (lambda: textbook().loglik([0, 1, 2], lengths=[4, -1]), r"lengths\[1\]"),
    (lambda: textbook().sample(), "rows"),
    (lambda: textbook().sample(-1), "rows is -1"),
    (lambda: textbook().sample(3, lengths=[1, 1]), "lengths"),
    (lambda: textbook().sample(3, seed="x"), "seed"),
    (lambda: textbook().forecast([0], 1.5), "steps"),
    (lambda: textbook().online(lag=-1), "lag"),
    (lambda: textbook().decode([0]).segments({"a": ["2"]}), '"2", which is not a state'),
    (lambda: textbook().decode([0]).segments({"a": 0, "b": 0}), "both"),
    (lambda: hmm.fit([1, 2, 3]), "states"),
    (lambda: hmm.fit([1, 2, 3], 2, "gauss"), "gauss.*normal"),
    (lambda: hmm.fit([1, 2, 3], 2, COUNTS), "start"),
    (lambda: hmm.fit([1, 2, 3], start=COUNTS), "Model"),
    (lambda: hmm.fit([1, 2, 3], 3, start=textbook()), "start"),
    (lambda: hmm.fit([1, 2, 3], 2, "normal", tol=-1), "tol"),
    (lambda: hmm.fit([], 2, "normal"), "no rows"),
    (lambda: hmm.Chain(*HALVES, np.zeros((3, 3))).loglik(), "log_likelihoods"),
    (lambda: hmm.Chain(*HALVES, [[0, 0], [0, np.nan]]).loglik(), "row 1"),
    (lambda: hmm.Chain([1, 0], [np.eye(2)] * 3, np.zeros((3, 2))).loglik(), r"\(2, 2, 2\)"),
    (lambda: hmm.Model.from_json(casino().to_json()[:90]), "line|:[0-9]"),
    (lambda: hmm.normalize([1, -1]), "-1"),
    (lambda: hmm.normalize([1, 2], axis=1), "axis"),
]


@pytest.mark.parametrize(("job", "words"), BAD_INPUT, ids=[words for _, words in BAD_INPUT])
def test_bad_input_is_named(job, words):
    with pytest.raises(latens.InputError, match=words):
        job()


def test_limits_and_missing_files(tmp_path):
    with pytest.raises(latens.LimitError):
        casino().sample(10**15)
    with pytest.raises(latens.LimitError):
        hmm.fit(ROLLS, 10**6, "categorical")
    with pytest.raises(FileNotFoundError, match="absent.json"):
        hmm.load(tmp_path / "absent.json")


def test_an_online_filter_is_unchanged_by_an_error():
    online = casino().online(lag=2)
    online.extend(ROLLS[:3])
    for job in (lambda: online.update(7), lambda: online.extend([1, 2, 3, 4, 7])):
        with pytest.raises(latens.InputError):
            job()
    assert online.extend(ROLLS[3:]).loglik == pytest.approx(casino().loglik(ROLLS), rel=1e-14)
    assert online.smooth().to_pandas().index.tolist() == [3, 4, 5]


def everything(family):
    """The bytes of every verb's result, on enough rows to use the threads."""
    rng = np.random.default_rng(0)
    model = hmm.Model(*random_chain(rng, "dense", 5), random_emission(rng, family, 5))
    y = model.sample(100_000, seed=1).observations
    smoothed = model.smooth(y, transition_counts=True)
    results = [y, model.loglik(y), model.filter(y).probs, model.decode(y).states]
    results += [smoothed.probs, smoothed.transition_counts, model.sample_paths(y, 2, seed=1)]
    results += [hmm.fit(y[:20_000], 2, family, restarts=3, max_iter=4).model.transition]
    return [np.asarray(result).tobytes() for result in results]


@pytest.mark.parametrize("family", ["categorical", "normal"])
def test_the_thread_count_changes_no_bit(family):
    with threads(1):
        expected = everything(family)
    for n in (2, 5):
        with threads(n):
            assert [*map(bytes.__eq__, everything(family), expected)] == [True] * len(expected)


def test_threads_share_a_model_and_an_online_filter():
    model, online = casino(), casino().online()
    y = model.sample(200_000, seed=1).observations
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(model.loglik, [y] * 16)) == {model.loglik(y)}
        list(pool.map(online.update, [6] * 400))
    assert online.loglik == pytest.approx(model.loglik([6] * 400), rel=1e-12)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_can_use_threads_too():
    model = casino()
    y = model.sample(500_000, seed=1).observations
    with threads(2):
        expected = model.loglik(y)
        with multiprocessing.get_context("fork").Pool(2) as pool:
            assert pool.map_async(model.loglik, [y, y]).get(60) == [expected] * 2


def test_ctrl_c_stops_a_fit():
    y = casino().sample(1_000_000, seed=1).observations
    assert_stops_on_ctrl_c(lambda: hmm.fit(y, start=casino(), max_iter=10**6, tol=0))


def test_ctrl_c_stops_one_long_pass():
    n = 2000
    model = hmm.Model(np.full(n, 1 / n), np.full((n, n), 1 / n), hmm.Poisson(np.arange(1, n + 1)))
    assert_stops_on_ctrl_c(lambda: model.loglik(np.ones(10_000_000, np.uint8)))


def test_labelled_probabilities_are_matched_by_their_labels():
    steps = pd.DataFrame([[0.1, 0.9], [0.7, 0.3]], index=["a", "b"], columns=["b", "a"])
    rolls = pd.DataFrame([[0.2, 0.8], [0.6, 0.4]], columns=[2, 1])
    model = hmm.Model(pd.Series({"b": 0, "a": 1}), steps, hmm.Categorical(rolls))
    assert model.loglik([1, 2]) == pytest.approx(np.log(0.8 * (0.9 * 0.2 + 0.1 * 0.6)))
    assert hmm.Categorical(rolls, symbols=[1, 2]).probs[0].tolist() == [0.8, 0.2]
    with pytest.raises(latens.InputError, match="give states in that order"):
        hmm.Model([1, 0], steps, model.emission, states=["b", "a"])


def test_a_list_of_sequences_is_not_fitted_as_rows():
    with pytest.raises(latens.InputError, match="may be rows or sequences"):
        hmm.fit([np.arange(9), np.arange(9)], 1, "poisson")
    rows = list(np.arange(18).reshape(9, 2))
    assert hmm.fit(rows, 1, "poisson").model.emission.rate.tolist() == [[8, 9]]


@pytest.mark.parametrize("wild_mean", [-0.5, 0.5])
def test_names_go_by_the_moment_that_is_meant(wild_mean):
    truth = hmm.Model([0.5, 0.5], [[0.98, 0.02], [0.02, 0.98]], hmm.Normal([0, wild_mean], [1, 3]))
    returns = truth.sample(3000, seed=1).observations
    fit = hmm.fit(returns, ["calm", "wild"], "normal", sort_by="spread")
    assert fit.model.emission.sd == pytest.approx([1, 3], rel=0.1)
    assert "by the rising spread" in str(fit)
    means = hmm.fit(returns, ["bear", "bull"], "normal", sort_by="mean").model.emission.mean
    assert means == pytest.approx(sorted([0, wild_mean]), abs=0.25)
    if wild_mean < 0:
        with pytest.raises(ValueError, match='either may be "calm"'):
            hmm.fit(returns, ["calm", "wild"], "normal")
    else:
        plain = hmm.fit(returns, ["calm", "wild"], "normal")
        assert plain.model.emission.sd == pytest.approx([1, 3], rel=0.1)
    assert not hmm.fit(returns, 2, "normal").warnings
