import gzip
import pickle
from itertools import groupby
from types import MappingProxyType

import numpy as np
import pandas as pd
import pycrfsuite
import pytest

import latens
from latens import crf
from support import assert_stops_on_ctrl_c, data_path

ROWS = [[{"w": "Ada", "cap": True}, {"w": "ran"}], [{"w": "ran"}, {"w": "Bob", "cap": True}, {}]]
LABELS = [["NAME", "O"], ["O", "NAME", "O"]]


def entities(name):
    text = gzip.decompress(data_path(f"crf/{name}").read_bytes()).decode()
    blocks = groupby(text.split("\n"), lambda line: bool(line.strip()))
    sentences = [[line.split("\t") for line in lines] for filled, lines in blocks if filled]
    rows = [
        [
            {"w": w.lower(), "shape": {"end": w[-3:], "title": w.istitle()}, "size": len(w) / 10}
            for w, _ in sentence
        ]
        for sentence in sentences
    ]
    return rows, [[tag for _, tag in sentence] for sentence in sentences]


@pytest.mark.parametrize(("l1", "l2", "everything"), [(0, 1, False), (0.2, 0.3, True)])
def test_the_objective_and_tags_are_those_of_crfsuite(tmp_path, l1, l2, everything):
    rows, labels = (part[:300] for part in entities("wnut17train.conll.gz"))
    trainer = pycrfsuite.Trainer(verbose=False)
    trainer.set_params({"c1": l1, "c2": l2, "delta": 1e-8})
    trainer.set("feature.possible_states", everything)
    trainer.set("feature.possible_transitions", everything)
    for pair in zip(rows, labels, strict=True):
        trainer.append(*pair)
    trainer.train(str(tmp_path / "peer"))
    tagger = pycrfsuite.Tagger()
    tagger.open(str(tmp_path / "peer"))

    options = {"all_labels": everything, "all_transitions": everything}
    fit = crf.fit(rows, labels, l1=l1, l2=l2, tol=1e-10, **options)
    assert fit.converged
    assert fit.objective == pytest.approx(trainer.logparser.last_iteration["loss"], rel=1e-6)
    unseen = entities("emerging.dev.conll.gz")[0]
    assert fit.model.decode(unseen).labels == [tagger.tag(sentence) for sentence in unseen]
    theirs = [[tagger.marginal(k, t) for k in fit.model.labels] for t in range(len(unseen[-1]))]
    np.testing.assert_allclose(fit.model.marginals(unseen[-1]).probs, theirs, atol=2e-3)


def test_large_costs():
    model = crf.Model(["a", "b"], np.zeros((2, 2)), {"x": {"a": -800, "b": -801}})
    np.testing.assert_allclose(model.marginals([{"x": 1}]).probs, [[0.731059, 0.268941]], atol=1e-6)
    model = crf.Model(["a", "b"], [[0, -800], [-801, 0]], {"a": {"a": 5000}, "b": {"b": 5000}})
    assert model.marginals([["a"], ["b"]]).log_z == pytest.approx(9200, abs=1e-9)


def test_one_long_sequence_equals_the_recursion_in_logs():
    rng = np.random.default_rng(1)
    transition, weights, values = rng.normal(0, 5, (3, 3)), [9, -4, 0], rng.normal(size=20_000)
    model = crf.Model("abc", transition, {"x": dict(zip("abc", weights, strict=True))})
    logs = values[0] * np.array(weights)
    for value in values[1:]:
        logs = np.logaddexp.reduce(logs[:, None] + transition) + value * np.array(weights)
    result = model.marginals([{"x": value} for value in values])
    assert result.log_z == pytest.approx(np.logaddexp.reduce(logs), rel=1e-12)
    np.testing.assert_allclose(result.probs[-1], np.exp(logs - result.log_z), atol=1e-6)


@pytest.mark.parametrize("unit", [1e-6, -1, 1e8])
def test_without_a_penalty_the_fit_is_the_frequencies_in_any_units(unit):
    labels = [["a"]] * 3 + [["b"]]
    fit = crf.fit([[{"x": unit}]] * 4, labels, l2=0)
    assert fit.converged
    np.testing.assert_allclose(fit.model.marginals([{"x": unit}]).probs, [[0.75, 0.25]], atol=1e-6)


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ({"w": "x", "n": np.float32(2), "t": np.True_, "f": False}, {"w:x": 1, "n": 2, "t": 1}),
        ({"w": {"x": 3, "y": ["z"]}, "s": {"é"}}, {"w:x": 3, "w:y:z": 1, "s:é": 1}),
        (["n", b"t", "n", "unknown", "long" * 500], {"n": 2, "t": 1}),
        ({"n": None, "t": np.nan, "f": pd.NA}, {}),
        (MappingProxyType({"n": 5}), {"n": 5}),
        (pd.Series({"n": 5}), {"n": 5}),
    ],
)
def test_each_way_to_write_a_row(row, expected):
    names = ["w:x", "w:y:z", "s:é", "n", "t", "f"]
    weights = {name: 10.0**k for k, name in enumerate(names)}
    model = crf.Model(["y"], [[0]], {name: {"y": weight} for name, weight in weights.items()})
    score = sum(weights[name] * value for name, value in expected.items())
    assert model.marginals([[row]]).log_z == score


def test_results_follow_the_shape_of_the_input():
    model = crf.fit(iter(ROWS), iter(LABELS), l2=0.01).model
    assert model.decode([[], *ROWS]).labels == [[], *LABELS]
    assert model.decode(ROWS[1]).labels == model.decode(crf.Data(ROWS[1])).labels == LABELS[1]
    assert model.decode([["cap"], ["w:ran"]]).labels == ["NAME", "O"]
    assert model.decode([]).labels == []
    table = model.decode(ROWS).to_pandas()
    assert table.iloc[3].tolist() == [1, 1, "NAME"]
    assert model.marginals(ROWS).to_pandas().loc[(1, 1), "NAME"] > 0.9
    assert model.logliks(ROWS, LABELS).sum() == pytest.approx(model.decode(ROWS).logprob)
    assert crf.fit(ROWS, [np.array([1, 0]), [0.0, 1.0, "0"]]).model.labels == ("1", "0")


def test_scores():
    model = crf.fit(ROWS, LABELS, l2=0.01).model
    scores = model.evaluate(ROWS, [["NAME", "O"], ["NAME", "NAME", "new"]])
    assert (scores.accuracy, scores.sequence_accuracy) == (0.6, 0.5)
    np.testing.assert_allclose(scores.to_pandas(), [[1, 2 / 3, 0.8, 3], [1 / 3, 1, 0.5, 1]])


def test_options_choose_the_weights():
    def pairs(**options):
        table = crf.fit(ROWS, LABELS, **options).to_pandas()
        return set(zip(table.feature, table.label, strict=True))

    assert pairs(min_count=2) == {("cap", "NAME"), ("w:ran", "O")}
    assert len(pairs(min_count=2, all_labels=True)) == 4
    assert pairs(l1=10) == set()
    assert crf.fit(ROWS, LABELS).model.transition[0, 0] == 0
    assert crf.fit(ROWS, LABELS, all_transitions=True).model.transition[0, 0] < 0
    stopped = crf.fit(ROWS, LABELS, max_iter=1)
    assert (stopped.converged, stopped.iterations) == (False, 1)


def test_a_model_survives_files_and_pickles(tmp_path):
    model = crf.fit([*ROWS, [{"w": "\t\\n\r\n:", "": 2}]], [*LABELS, ["a\tb"]]).model
    model.save(tmp_path / "model.crf.gz")
    rebuilt = crf.Model(model.labels, model.transition, model.weights)
    for copy in crf.load(tmp_path / "model.crf.gz"), pickle.loads(pickle.dumps(model)), rebuilt:
        assert (copy.labels, copy.weights) == (model.labels, model.weights)
        assert np.array_equal(copy.transition, model.transition)


def endless():
    row = {}
    row["again"] = row
    return row


@pytest.mark.parametrize(
    ("rows", "labels", "words"),
    [
        (ROWS, None, "sequence 0, row 0: there is no label"),
        (ROWS, LABELS[:1], "labels end after 1 sequences"),
        (ROWS, [LABELS[0], ["O"]], "sequence 1 has 3 rows but 1 labels"),
        (ROWS, [LABELS[0], ["O", None, "O"]], "sequence 1, row 1: there is no label"),
        (ROWS, ["NO", "ONO"], "labels of sequence 0"),
        ([[{"x": np.inf}]], [["a"]], 'row 0: the feature "x" is inf'),
        ([[{"x": 1e200}]], [["a"]], "too large"),
        ([[{3: 1}]], [["a"]], "found 3, but a name must be text"),
        ([[{"x": [0.5]}]], [["a"]], "found 0.5, but a name must be text"),
        ([[{"x": "a\0b"}]], [["a"]], "zero byte"),
        ([[endless()]], [["a"]], "nested too deeply"),
        ([[{}], 3], [["a"], ["a"]], "a sequence is a list of rows"),
        ("train.txt", None, "crf.read"),
        ([], [], "no rows"),
    ],
)
def test_bad_data_is_named(rows, labels, words):
    with pytest.raises(latens.InputError, match=words):
        crf.fit(rows, labels)


def test_other_failures():
    with pytest.raises(latens.InputError, match="l2 is -1"):
        crf.fit(ROWS, LABELS, l2=-1)
    with pytest.raises(latens.LimitError, match="2001 labels"):
        crf.fit([{}] * 2001, range(2001))
    with pytest.raises(latens.InputError, match='feature "x".* is nan'):
        crf.Model(["a"], [[0]], {"x": {"a": np.nan}})
    model = crf.Model(["a"], [[-np.inf]], {"x": {"a": 1e10}})
    with pytest.raises(latens.InputError, match="sequence 1, row 0: .* overflow"):
        model.decode([[{"x": 1}], [{"x": 1e300}]])
    with pytest.raises(latens.InputError, match='the label "b" is not one of'):
        model.loglik([{}], ["b"])
    with pytest.raises(latens.ImpossibleError):
        model.decode([{}, {}])
    assert model.loglik([{}, {}], ["a", "a"]) == -np.inf


def test_fit_stops_on_ctrl_c():
    labels = np.random.default_rng(1).integers(1000, size=50_000)
    data = crf.Data([{"x": str(k)} for k in labels], labels)
    assert_stops_on_ctrl_c(lambda: crf.fit(data, l2=0, tol=0, all_transitions=True))


def test_sentences_of_bare_words_are_refused():
    with pytest.raises(ValueError, match="give each word a dict"):
        crf.fit([["Ada", "wrote"], ["so", "Luigi"]], [["NAME", "O"], ["O", "NAME"]])
