"""Learning tables, against closed forms and enumeration."""

import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import latens
from latens import graph
from support import EXAMPLES, on_threads

GREENHOUSE = graph.load(EXAMPLES / "greenhouse.bif")
PAIR = graph.bayes_net({"a": ["x", "y", "z"], "b": 2}, {"b": ["a"]})
PAIRS = {"a": ["x", "x", "x", "y"], "b": [0, 0, 1, 1]}


def tables(model):
    return np.concatenate([table.ravel() for _, table in model.factors])


def draw(model, count, missing=0.0, seed=1):
    rows = np.array(model.sample(count, seed=seed), dtype=float)
    rows[np.random.default_rng(seed).random(rows.shape) < missing] = np.nan
    return rows


def random_net(rng, n=6):
    sizes = rng.integers(1, 4, n)
    order = rng.permutation(n)
    parents = {v: rng.permutation(order[:i])[:3].tolist() for i, v in enumerate(order)}
    made = {v: rng.dirichlet(np.ones(sizes[v]), sizes[parents[v]]) for v in order}
    return graph.bayes_net(sizes.tolist(), parents, made)


def random_network(rng):
    sizes = [2, 3, 2, 1, 2]
    scopes = [[0], [1, 0], [1, 2], [4, 2, 3], [0, 4], [3]]
    made = [(scope, rng.normal(size=[sizes[v] for v in scope])) for scope in scopes]
    return graph.Model(sizes, made, log=True)


class Enumeration:
    def __init__(self, model):
        sizes = [len(model.states(v)) for v in model.variables]
        self.states = np.array(list(itertools.product(*map(range, sizes))))
        columns = []
        for scope, table in model.factors:
            own = self.states[:, [model.variables.index(v) for v in scope]]
            columns.append(np.eye(table.size)[np.ravel_multi_index(own.T, table.shape)])
        self.design = np.hstack(columns)

    def agree(self, rows):
        return ((rows[:, None] == self.states) | np.isnan(rows[:, None])).all(axis=2)

    def weights(self, values):
        return np.prod(values**self.design, axis=1)

    def loglik(self, values, rows):
        weights = self.weights(values)
        return np.log(self.agree(rows) @ weights / weights.sum()).sum()

    def pseudo(self, values, rows):
        total = 0
        for v in range(rows.shape[1]):
            rest = rows.copy()
            rest[:, v] = np.nan
            total += self.loglik(values, rows) - self.loglik(values, rest)
        return total

    def counts(self, values, rows):
        joint = self.agree(rows) * self.weights(values)
        return (joint / joint.sum(axis=1, keepdims=True)).sum(axis=0) @ self.design


def test_complete_rows_are_counted():
    fit = graph.fit(PAIR, PAIRS)
    assert_allclose(tables(fit.model), [3 / 4, 1 / 4, 0, 2 / 3, 1 / 3, 0, 1, 0.5, 0.5])
    assert_allclose(fit.loglik, np.log([0.5, 0.5, 0.25, 0.25]).sum())
    assert (fit.method, fit.converged, fit.n_parameters) == ("counting", True, 5)
    assert fit.unseen == {"b": [("z",)]}
    assert_array_equal(fit.counts["b"], [[2, 1], [0, 1], [0, 0]])
    assert fit.to_pandas()["count"].sum() == 8


@pytest.mark.parametrize(
    ("options", "added"),
    [({"prior": 2}, 2), ({"ess": 3}, 0.5), ({"model_weight": 3, "prior": 1}, 2.5)],
)
def test_priors_add_to_counts(options, added):
    counts = np.array([[2, 1], [0, 1], [0, 0]]) + added
    found = graph.fit(PAIR, PAIRS, **options).model.factors[1][1]
    assert_allclose(found, counts / counts.sum(axis=1, keepdims=True))


def test_a_monotone_pattern_of_gaps_has_a_closed_form():
    rows = {"a": ["x", "x", "x", "y", "y", "y", "z", "z"], "b": [0, 1, 1, 0, 1, None, 1, None]}
    fit = graph.fit(PAIR, rows)
    assert (fit.method, fit.converged) == ("em", True)
    assert_allclose(
        tables(fit.model), [3 / 8, 3 / 8, 1 / 4, 1 / 3, 2 / 3, 0.5, 0.5, 0, 1], atol=1e-6
    )


@pytest.mark.parametrize("seed", range(12))
def test_an_update_equals_enumeration(seed):
    net = random_net(np.random.default_rng(seed))
    rows = draw(net, [3, 40, 300][seed % 3], 0.4, seed)
    rows = rows[~np.isnan(rows).all(axis=1)]
    every = Enumeration(net)
    counts = every.counts(tables(net), rows)
    for memory in (None, 1500):
        still = graph.fit(net, rows, warm_start=True, max_iter=0, memory=memory)
        if still.method == "em":
            assert_allclose(np.concatenate([*still.counts.values()], axis=None), counts, atol=1e-10)
            assert_allclose(still.loglik, every.loglik(tables(net), rows), atol=1e-10)
    moved = graph.fit(net, rows, warm_start=True, max_iter=1, tol=0, prior=0.5)
    for (_, table), own in zip(moved.model.factors, still.counts.values(), strict=True):
        assert_allclose(table, (own + 0.5) / (own + 0.5).sum(axis=-1, keepdims=True))
    assert_allclose(moved.loglik, every.loglik(tables(moved.model), rows), atol=1e-10)


@pytest.mark.parametrize("memory", [None, 2000])
def test_large_gaps_agree_with_single_queries(memory):
    """Too large to enumerate, they go side by side or, with little memory, one by one."""
    rng = np.random.default_rng(3)
    parents = {v: [v - 1, v - 2][:v] for v in range(20)}
    made = {v: rng.dirichlet(np.ones(3), [3] * len(parents[v])) for v in parents}
    net = graph.bayes_net([3] * 20, parents, made)
    rows = draw(net, 30, 0.7)
    rows[:10, 1:-1] = np.nan
    rows = rows[~np.isnan(rows).all(axis=1)]
    fit = graph.fit(net, rows, warm_start=True, max_iter=0, memory=memory)
    assert_allclose(fit.loglik, net.log_z(rows).sum())
    assert_allclose(fit.counts["9"], sum(net.joint([8, 7, 9], row).probs for row in rows))


@pytest.mark.parametrize("tol", [0, 1e-14])
def test_em_never_falls(tol):
    rows = draw(GREENHOUSE, 300, 0.5)
    fits = [graph.fit(GREENHOUSE, rows, codes=True, max_iter=n, tol=tol) for n in range(25)]
    assert [fit.iterations for fit in fits] == list(range(25))
    assert (np.diff([fit.objective for fit in fits]) > -1e-10).all()
    assert (fits[5].converged, fits[5].stop_reason) == (False, "max_iter was reached")


def test_em_recovers_a_net():
    fit = graph.fit(GREENHOUSE, draw(GREENHOUSE, 200_000, 0.2), codes=True)
    assert fit.converged
    for (scope, found), (_, true) in zip(fit.model.factors, GREENHOUSE.factors, strict=True):
        rows = fit.counts[scope[-1]].sum(axis=-1, keepdims=True)
        # The gaps may take up to half of a count's information.
        variance = 2 * (true * (1 - true) + 1 / (rows + 1)) / (rows + 1e-9)
        assert (abs(found - true) < 4 * np.sqrt(variance)).all()


def test_scattered_gaps_in_a_wide_net_are_within_reach():
    table = np.array([[[0.9, 0.1], [0.6, 0.4]], [[0.3, 0.7], [0.2, 0.8]]])
    parents = {v: [v - 1, v - 50] for v in range(50, 2500) if v % 50}
    made = {v: table if v in parents else [0.5, 0.5] for v in range(2500)}
    net = graph.bayes_net([2] * 2500, parents, made)
    assert not net.plan().feasible
    fit = graph.fit(net, draw(net, 20, 0.05), tied=True)
    assert fit.converged
    assert_allclose(fit.model.factors[-1][1], table, atol=0.02)


def test_restarts_find_hidden_classes():
    rates = np.array([[0.9, 0.9, 0.9, 0.1, 0.1, 0.1], [0.1, 0.1, 0.9, 0.9, 0.9, 0.2], [0.1] * 6])
    made = {0: [0.5, 0.3, 0.2]} | {v + 1: np.c_[1 - r, r] for v, r in enumerate(rates.T)}
    net = graph.bayes_net([3] + [2] * 6, {v: [0] for v in range(1, 7)}, made)
    rows = draw(net, 20_000)
    fit = graph.fit(net, {v: rows[:, v] for v in range(1, 7)})
    assert (fit.hidden, fit.restarts, fit.converged) == (("0",), 10, True)
    assert_allclose(np.sort(fit.model.factors[0][1]), [0.2, 0.3, 0.5], atol=0.02)
    rows[:, 0] = np.nan
    assert fit.loglik > net.log_z(rows).sum()


def test_long_rows_do_not_underflow():
    step = np.array([[0.6, 0.3, 0.1], [0.1, 0.6, 0.3], [0.3, 0.1, 0.6]])
    made = {0: [0.2, 0.3, 0.5]} | dict.fromkeys(range(1, 1500), step)
    chain = graph.bayes_net([3] * 1500, {v: [v - 1] for v in range(1, 1500)}, made)
    rows = draw(chain, 24, 0.2)
    rows[::2, 5:] = np.nan
    fit = graph.fit(chain, rows, tied=True, max_iter=20)
    assert fit.n_parameters == 8
    assert_allclose(fit.model.factors[-1][1], step, atol=0.03)
    assert_allclose(fit.loglik, fit.model.log_z(rows).sum())


@pytest.mark.parametrize("model", [GREENHOUSE, random_network(np.random.default_rng(0))])
def test_weights_repeat_rows(model):
    rows = draw(model, 200, 0.2)
    times = np.random.default_rng(2).integers(0, 4, 200)
    options = {"codes": True, "prior" if model.directed else "l2": 1, "tol": 1e-13}
    frame = pd.DataFrame(rows, columns=model.variables).assign(n=times)
    weighed = graph.fit(model, frame, weights="n", **options)
    repeated = graph.fit(model, np.repeat(rows, times, axis=0), **options)
    assert_allclose(tables(weighed.model), tables(repeated.model), atol=1e-5)


@pytest.mark.parametrize(("method", "missing"), [("exact", 0), ("exact", 0.3), ("pseudo", 0)])
@pytest.mark.parametrize("l1", [0, 3])
def test_a_markov_fit_is_stationary_by_finite_differences(method, missing, l1):
    model = random_network(np.random.default_rng(1))
    rows, every = draw(model, 150, missing), Enumeration(model)
    fit = graph.fit(model, rows, method=method, l1=l1, l2=0.1, tol=1e-14)
    measure = every.pseudo if method == "pseudo" else every.loglik
    w = np.log(tables(fit.model))
    assert (fit.converged, fit.exact) == (True, method == "exact")
    assert_allclose(fit.loglik, measure(np.exp(w), rows))
    assert_allclose(fit.objective, fit.loglik - l1 * abs(w).sum() - 0.1 * w @ w)
    steps = 1e-5 * np.eye(len(w))
    slopes = [(measure(np.exp(w + h), rows) - measure(np.exp(w - h), rows)) / 2e-5 for h in steps]
    slopes = np.array(slopes) - 0.2 * w
    assert_allclose(slopes[w != 0], l1 * np.sign(w[w != 0]), atol=2e-3)
    assert (abs(slopes[w == 0]) <= l1 + 2e-3).all()
    assert not l1 or fit.n_parameters == np.count_nonzero(w) < len(w)


def test_bp_is_exact_on_a_tree_and_says_that_it_approximates():
    rng = np.random.default_rng(4)
    edges = [[v // 2, v + 1] for v in range(11)]
    tree = graph.pairwise(rng.random((12, 3)), edges, rng.random((11, 3, 3)))
    rows = draw(tree, 100, 0.1)
    rows[:5, :-1] = np.nan
    exact, bp = (graph.fit(tree, rows, method=method, l2=1) for method in ("exact", "bp"))
    assert (bp.method, bp.exact, bp.converged) == ("bp", False, True)
    assert_allclose(tables(bp.model), tables(exact.model), rtol=1e-3)


@pytest.mark.parametrize("method", ["exact", "pseudo"])
def test_a_tied_grid_is_recovered(method):
    grid = graph.grid(np.zeros((4, 4, 2)), [[0.4, 0], [0, 0.4]], log=True)
    fit = graph.fit(grid, draw(grid, 5000), tied=True, method=method)
    edges = np.array([table for _, table in fit.model.log_factors[16:]])
    assert (edges == edges[0]).all()
    assert_allclose((edges[0] * [[1, -1], [-1, 1]]).sum(), 0.8, atol=0.05)


@pytest.mark.parametrize("options", [{}, {"l2": 1}, {"l2": 1, "method": "pseudo"}])
def test_threads_do_not_change_the_bits(options):
    model = GREENHOUSE.weigh({"soil": [1, 1, 1]}) if options else GREENHOUSE
    rows = draw(model, 5000, 0 if "method" in options else 0.3)
    weights = np.random.default_rng(0).random(5000)
    options = options | {"codes": True, "weights": weights, "max_iter": 20}
    assert_array_equal(*on_threads(lambda: tables(graph.fit(model, rows, **options).model)))


UNDIRECTED = graph.Model({"a": ["x", "y"], "b": 2}, [(["a", "b"], [[1, 0], [1, 1]])])


@pytest.mark.parametrize(
    ("model", "rows", "options", "message"),
    [
        (PAIR, {"a": ["x", "w"]}, {}, 'row 1: column "a"'),
        (PAIR, {"q": [1]}, {}, "no column names a variable"),
        (PAIR, {"a": [None, None]}, {}, "nothing to fit"),
        (PAIR, {"a": "x"}, {}, "a table of rows"),
        (PAIR, PAIRS, {"weights": [1, 1, -1, 1]}, "row 2: the weight is -1"),
        (PAIR, PAIRS, {"weights": [1]}, "weights"),
        (PAIR, PAIRS, {"prior": -1}, "prior is -1"),
        (PAIR, PAIRS, {"l2": 1}, "for undirected models"),
        (PAIR, PAIRS, {"tied": True}, "no factors of the model share"),
        (UNDIRECTED, PAIRS, {"prior": 1}, "for Bayes nets"),
        (UNDIRECTED, PAIRS, {"method": "gibbs"}, "exact, bp, pseudo"),
        (UNDIRECTED, PAIRS, {"warm_start": True}, "a table holds 0"),
        (UNDIRECTED, {"a": ["x"]}, {"method": "pseudo"}, 'row 0: "b" is missing'),
    ],
)
def test_bad_input_is_named(model, rows, options, message):
    with pytest.raises(latens.InputError, match=message):
        graph.fit(model, rows, **options)


def test_a_row_that_the_start_rules_out_is_named():
    rows = {"weather": ["hot"] * 3, "pump": ["broken"] * 3, "soil": ["dry", "dry", "soaked"]}
    with pytest.raises(latens.ImpossibleError, match="row 2"):
        graph.fit(GREENHOUSE, rows, warm_start=True)


def test_a_wide_network_is_refused_with_advice():
    grid = graph.grid(np.ones((50, 50, 2)), np.ones((2, 2)))
    with pytest.raises(latens.LimitError, match="pseudo"):
        graph.fit(grid, np.zeros((2, 2500)))
