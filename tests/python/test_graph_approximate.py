"""Approximate marginals and log Z, against the exact engine."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import latens
from graph_random import KINDS, Case, named
from latens import graph
from support import assert_stops_on_ctrl_c, threads

METHODS = ["bp", "trw", "mean_field", "wmb", "gibbs"]


def flat(found):
    return np.concatenate([found[v] for v in found], axis=-1)


def edge_table(form, k, rng):
    distance = np.abs(np.subtract.outer(np.arange(k), np.arange(k)))
    return {
        "potts": 0.3 - 0.5 * (distance > 0),
        "repelling": 0.4 * (distance > 0),
        "truncated": 1 - np.minimum(0.3 * distance, 0.7),
        "linear": -0.1 * distance,
        "general": rng.normal(0, 0.3, (k, k)),
    }[form]


def random_grid(height, width, k=2, form="general", scale=1):
    rng = np.random.default_rng([height, width, k])
    table = scale * edge_table(form, k, rng)
    return graph.grid(rng.normal(size=(height, width, k)), table, log=True)


def as_factors(model, disturb=0.0):
    """The same model without its grid; disturbed, also without shared or special tables."""
    rng = np.random.default_rng(0)
    factors = [
        (scope, table + disturb * rng.random(table.shape)) for scope, table in model.log_factors
    ]
    return graph.Model([len(model.states(v)) for v in model.variables], factors, log=True)


def tangle(seed, n=14, zeros=0.0, spread=1.0):
    """Factors of two and three variables, in many cycles."""
    rng = np.random.default_rng(seed)
    sizes = rng.integers(2, 5, n)
    factors = []
    for _ in range(2 * n):
        scope = rng.permutation(n)[: rng.integers(2, 4)]
        logs = rng.normal(0, spread, sizes[scope])
        logs[rng.random(logs.shape) < zeros] = -np.inf
        factors.append((scope.tolist(), logs))
    return graph.Model(sizes.tolist(), factors, log=True)


def test_a_triangle_has_z_27_by_bp_and_says_so():
    model = graph.pairwise(np.ones((3, 2)), [[0, 1], [1, 2], [0, 2]], [[2, 1], [1, 2]])
    assert np.exp(model.log_z()) == pytest.approx(28)
    found = pickle.loads(pickle.dumps(model.log_z(method="bp")))
    assert np.exp(found) == pytest.approx(27)
    assert (found.method, found.exact, found.converged) == ("bp", False, True)
    assert (found.lower, found.upper) == (-np.inf, np.inf)
    assert "exact=False, method='bp', converged=True" in repr(model.marginals(method="bp"))
    assert model.log_z({0: 1}, method="bp").exact


@pytest.mark.parametrize(("spread", "zeros"), [(1, 0), (1, 0.2), (900, 0), (900, 0.2)])
@pytest.mark.parametrize("seed", range(4))
def test_messages_are_exact_on_trees(seed, spread, zeros):
    rng = np.random.default_rng(seed)
    sizes, factors = [3], []
    for _ in range(15):
        new = rng.integers(2, 5, rng.integers(1, 4)).tolist()
        scope = rng.permutation([rng.integers(len(sizes)), *range(len(sizes), len(sizes + new))])
        sizes += new
        logs = rng.uniform(-spread, spread, np.array(sizes)[scope])
        logs.flat[1:] = np.where(rng.random(logs.size - 1) < zeros, -np.inf, logs.flat[1:])
        factors.append((scope.tolist(), logs))
    tree = graph.Model(sizes, factors, log=True)
    assert tree.marginals(method="bp").exact
    # A table of ones closes a cycle, so that the messages have to iterate.
    ones = ([0, len(sizes) - 1], np.zeros((sizes[0], sizes[-1])))
    model = graph.Model(sizes, [*factors, ones, ones], log=True)
    evidence = {5: 0}
    found, truth = model.marginals(evidence, method="bp", tol=1e-11), tree.marginals(evidence)
    assert found.converged
    assert not found.exact
    assert_allclose(found.log_z, truth.log_z, rtol=1e-10)
    assert_allclose(flat(found), flat(truth), atol=1e-9)
    pairs = model.factor_marginals(evidence, method="bp", tol=1e-11).factors
    for (_, ours), (_, theirs) in zip(pairs, tree.factor_marginals(evidence).factors, strict=False):
        assert_allclose(ours, theirs, atol=1e-9)


@pytest.mark.parametrize("stand_in", [-1e9, -1e30, np.finfo(float).min])
@pytest.mark.parametrize("method", METHODS)
def test_huge_logs_are_taken_for_zeros(method, stand_in):
    options = {"method": method, "max_iter": 40, "seed": 1, "memory": 1}
    nodes = np.random.default_rng(0).normal(size=(3, 3, 3))
    nodes[0, 0, 1:] = nodes[2, 1, 0] = -np.inf
    table = np.array([[0, 0.5, -np.inf], [-np.inf, 1, 0], [0, 0, 0.3]])
    grid = graph.grid(nodes, table, log=True)
    pairs = [(grid, graph.grid(nodes.clip(stand_in), table.clip(stand_in), log=True))]
    for seed in range(3):
        zeros = tangle(seed, 8, zeros=0.12)
        factors = [(scope, logs.clip(stand_in)) for scope, logs in zeros.log_factors]
        sizes = [len(zeros.states(v)) for v in zeros.variables]
        pairs.append((zeros, graph.Model(sizes, factors, log=True)))
    for zeros, huge in pairs:
        wanted, found = zeros.marginals(**options), huge.marginals(**options)
        assert_allclose(flat(found), flat(wanted), atol=1e-12)
        assert_allclose(found.log_z, wanted.log_z, atol=1e-12)
        assert found.lower - 1e-9 <= zeros.log_z() <= found.upper + 1e-9


@pytest.mark.parametrize("method", ["trw", "mean_field", "wmb"])
def test_huge_logs_count_where_all_states_have_one(method):
    edges = [[0, 1], [1, 2], [0, 2]]
    nodes = [[0, -1e9], [-1e9, 0], [0, 0]]
    model = graph.pairwise(nodes, edges, -1e9 * (1 - np.eye(2)), log=True)
    found = model.log_z(method=method)
    assert np.isfinite(found)
    assert found.lower - 1e-5 <= model.log_z() <= found.upper + 1e-5


@pytest.mark.parametrize("apart", [-np.inf, -100])
def test_gibbs_warns_of_tiny_weights_that_trap_its_chains(apart):
    # State 1 holds nearly all the weight, and is reached from the later ones only through state 0.
    table, nodes = np.zeros((40, 40)), np.zeros((4, 40))
    table[1, 2:] = table[2:, 1] = apart
    nodes[:, :2] = -800, 6
    edges = np.transpose(np.triu_indices(4, 1))
    model = graph.pairwise(nodes, edges, table, log=True)
    found = model.marginals(method="gibbs", seed=1, max_iter=300)
    assert not found.converged
    assert "tiny weights" in found.warning


def check_bounds(model, evidence):
    truth = model.log_z(evidence)
    slack = 1e-9 * (1 + abs(truth)) if truth > -np.inf else 0
    for method, options in [
        ("trw", {}),
        ("trw", {"max_iter": 1}),
        ("trw", {"max_iter": 3, "damping": 0}),
        ("mean_field", {}),
        ("mean_field", {"max_iter": 1}),
        ("wmb", {"memory": 1}),
        ("wmb", {"memory": 8000, "max_iter": 3}),
    ]:
        found = model.log_z(evidence, method=method, **options)
        assert found.lower - slack <= truth <= found.upper + slack, (method, options)
        assert found == (found.lower if method == "mean_field" else found.upper)
        assert np.isfinite(found) or truth == -np.inf
    assert_allclose(model.log_z(evidence, method="wmb"), truth, rtol=1e-10, atol=1e-10)


@pytest.mark.parametrize("kind", KINDS)
def test_bounds_hold_on_small_odd_models(kind):
    for seed in range(25):
        case = Case(kind, seed)
        check_bounds(case.model, named(case.evidence(0.2)))


@pytest.mark.parametrize(("spread", "zeros"), [(0.3, 0), (2, 0), (1, 0.15), (1, 0.35), (500, 0.1)])
def test_bounds_hold_on_tangles(spread, zeros):
    for seed in range(6):
        check_bounds(tangle(seed, 10, zeros, spread), {3: 1})


@pytest.mark.parametrize("scale", [1, 10, 25, 300])
def test_bounds_hold_on_grids(scale):
    check_bounds(random_grid(11, 5, scale=scale), {7: 1, 30: 0})
    check_bounds(random_grid(9, 3, 4, "truncated", scale), {7: 1})


def test_mini_buckets_tighten_with_memory_until_they_are_exact():
    model = random_grid(12, 12, scale=5)
    truth = model.marginals()
    found = [model.marginals(method="wmb", memory=size) for size in (1, 1e5, 1e6, 1e8)]
    gaps = [each.upper - truth.log_z for each in found]
    assert gaps[0] > 2 * gaps[1] > 4 * gaps[2] > 0
    assert [each.exact for each in found] == [False, False, False, True]
    assert_allclose(flat(found[2]), flat(truth), atol=0.02)
    assert_allclose(flat(found[3]), flat(truth), atol=1e-12)
    assert model.log_z(method="wmb", memory=1, max_iter=1) > found[0].upper


@pytest.mark.parametrize("form", ["potts", "repelling", "truncated", "linear", "general"])
@pytest.mark.parametrize(("height", "width", "k"), [(8, 3, 2), (19, 6, 2), (13, 4, 3), (9, 2, 12)])
def test_grids_and_special_tables_agree_with_plain_factors(form, height, width, k):
    model = random_grid(height, width, k, form)
    evidence = {4: 1, height * width - 1: 0}
    plain = as_factors(model, disturb=1e-11)
    edges = [[int(v) for v in scope] for scope, _ in model.log_factors[height * width :]]
    nodes = [table for _, table in model.log_factors[: height * width]]
    shared = graph.pairwise(nodes, edges, model.log_factors[-1][1], log=True)
    for method in ("bp", "mean_field"):
        truth = plain.marginals(evidence, method=method)
        for other in (model, shared):
            found = other.marginals(evidence, method=method)
            assert found.converged
            assert_allclose(found.log_z, truth.log_z, atol=1e-6)
            assert_allclose(flat(found), flat(truth), atol=1e-6)
            assert found[4][1] == 1
    by_factor = model.factor_marginals(evidence, method="bp").factors
    for (_, ours), (_, theirs) in zip(
        by_factor, plain.factor_marginals(evidence, method="bp").factors, strict=True
    ):
        assert_allclose(ours, theirs, atol=1e-6)


@pytest.mark.parametrize("k", [2, 3])
def test_reweighted_beliefs_on_a_grid_are_the_gradient_of_the_bound(k):
    rng = np.random.default_rng(k)
    nodes, table = rng.normal(size=(11, 4, k)), rng.normal(size=(k, k))
    direction = 1e-4 * rng.normal(size=nodes.shape)
    up, found, down = (
        graph.grid(nodes + sign * direction, table, log=True).marginals(method="trw", tol=1e-12)
        for sign in (1, 0, -1)
    )
    assert_allclose((up.upper - down.upper) / 2, flat(found) @ direction.ravel(), rtol=1e-5)


def test_tiles_join_without_a_seam():
    model = random_grid(261, 70)
    found = model.marginals(method="bp")
    truth = model.weigh({0: [1, 1]}).marginals(method="bp")  # no longer a grid
    assert_allclose(found.to_numpy(), truth.to_numpy(), atol=1e-7)
    assert_allclose(found.log_z, truth.log_z, rtol=1e-10)


@pytest.mark.parametrize(
    "model",
    [
        tangle(1, spread=0.6),
        random_grid(6, 6, scale=3),
        random_grid(4, 4, 5, "truncated", 3),
        random_grid(4, 4, 9, "repelling"),
        graph.grid(np.ones((5, 5, 2)), [[1, 1], [1, 0]]),
    ],
)
def test_gibbs_agrees_within_its_error(model):
    found = model.marginals({2: 1}, method="gibbs", seed=1, max_iter=4000)
    assert (found.converged, found.exact, found.warning, found.seed) == (True, False, None, 1)
    assert 0 < found.standard_error < 0.01
    assert found.rhat < 1.01
    assert found.ess > 400
    truth = flat(model.marginals({2: 1}))
    assert np.abs(flat(found) - truth).max() < 4 * found.standard_error
    draws = model.sample(4001, {2: 1}, method="gibbs", seed=1, max_iter=4000)
    assert not draws.exact
    assert_allclose((draws.states == 0).mean(axis=0)[0], truth[0], atol=0.04)
    assert (draws.states[:, 2] == 1).all()


def test_gibbs_owns_up_to_chains_that_cannot_or_do_not_mix():
    parity = np.indices((2, 2, 2)).sum(axis=0) % 2
    scopes = [[0, 1, 2], [2, 3, 4], [4, 5, 0], [1, 3, 5]]
    found = graph.Model([2] * 6, [(s, parity) for s in scopes]).marginals(method="gibbs", seed=1)
    assert not found.converged
    assert "zeros" in found.warning
    frozen = graph.grid(np.zeros((12, 12, 2)), 3 * np.eye(2), log=True)
    found = frozen.marginals(method="gibbs", seed=1, max_iter=300)
    assert not found.converged
    assert found.rhat > 1.1
    assert "not mixed" in found.warning


def test_a_block_moves_variables_that_must_be_equal():
    model = graph.pairwise([[1, 3], [1, 1], [1, 1]], [[0, 1], [1, 2]], np.eye(2))
    found = model.marginals(method="gibbs")
    assert found.converged
    assert_allclose(found[2], [0.25, 0.75], atol=0.01)
    assert_array_equal(model.marginals(method="gibbs", seed=found.seed)[2], found[2])


@pytest.mark.parametrize("method", METHODS)
def test_threads_change_no_bit(method):
    for model in (random_grid(130, 130), tangle(2, n=400, zeros=0.02)):
        answers = []
        for count in (1, 3):
            with threads(count):
                found = model.marginals(method=method, max_iter=3, seed=1, memory=1e7)
            answers.append(np.append(found.to_numpy(), found.log_z))
        assert_array_equal(*answers)


@pytest.mark.parametrize("method", [*METHODS, "best"])
def test_rows_are_answered_as_single_queries(method):
    triangle = [([a, b], [[2, 1], [1, 2]]) for a, b in ("ab", "bc", "ac")]
    model = graph.Model(dict.fromkeys("abcd", 2), [*triangle, (["c", "d"], [[1, 0], [3, 0]])])
    options = {"method": method, "seed": 1, "targets": ["b", "c"]}
    found = model.marginals({"d": [0, 1, None], "a": [None, 0, 1]}, **options)
    assert found.status.tolist() == ["ok", "impossible", "ok"]
    assert np.isnan(found["b"][1]).all()
    assert found.converged.tolist() == [True] * 3
    for row, evidence in [(0, {"d": 0}), (2, {"a": 1})]:
        single = model.marginals(evidence, **options)
        assert_allclose(flat(found)[row], flat(single), atol=0.02 * (method == "gibbs"))
        assert_allclose([found.lower[row], found.upper[row]], [single.lower, single.upper])
    with pytest.raises(latens.ImpossibleError):
        model.marginals({"d": 1}, **options)
    if method != "gibbs":
        assert model.log_z({"d": 1}, method=method) == -np.inf


@pytest.mark.parametrize("method", [*METHODS, "best"])
def test_models_with_nothing_to_infer(method):
    assert graph.Model({}, []).marginals(method=method).variables == ()
    found = tangle(0, n=3).marginals({0: 1, 1: 0, 2: 1}, method=method)
    assert [found[v].argmax() for v in range(3)] == [1, 0, 1]
    assert flat(found).sum() == 3


def test_best_is_exact_where_it_can_be_and_else_bounded():
    model = random_grid(12, 12)
    truth = model.marginals(method="best")
    assert (truth.method, truth.exact) == ("exact", True)
    found = model.marginals(method="best", seconds=600, max_operations=1, memory=1e5, max_iter=200)
    assert not found.exact
    assert found.lower <= truth.log_z <= found.upper
    assert_allclose(flat(found), flat(truth), atol=0.05)
    assert np.isfinite(random_grid(60, 60).log_z(method="best", seconds=1e-6))


def test_limits_stop_a_method_and_it_says_so():
    model = random_grid(20, 20, scale=3)
    found = model.marginals(method="bp", max_iter=2)
    assert (found.converged, found.iterations) == (False, 2)
    assert model.marginals(method="bp", max_iter=500, tol=0).iterations == 500
    for method in METHODS:
        assert not model.marginals(method=method, seconds=1e-9, memory=1e5).converged
    assert_stops_on_ctrl_c(lambda: model.marginals(method="gibbs", max_iter=10**9))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "loopy"}, 'no method "loopy"; the choices are exact, .*mean_field.*best'),
        ({"method": "gibbs"}, '"gibbs" does not give log Z; the choices are exact, bp'),
        ({"method": "bp", "damping": 1}, "damping is 1"),
        ({"method": "bp", "tol": -1}, "tol is -1"),
        ({"method": "best", "seconds": 0}, "seconds is 0"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(latens.InputError, match=message):
        random_grid(3, 3).log_z(**options)


def test_a_compact_grid_lists_itself_when_asked():
    assert random_grid(4, 30).variables == tuple(map(str, range(120)))
    assert [scope for scope, _ in random_grid(2, 2).factors[4:]] == [
        ("0", "1"),
        ("0", "2"),
        ("1", "3"),
        ("2", "3"),
    ]
    log_z = random_grid(3, 4).log_z({5: 1})
    assert pickle.loads(pickle.dumps(random_grid(3, 4))).log_z({5: 1}) == pytest.approx(log_z)
    assert random_grid(3, 4).condition({5: 1}).log_z() == pytest.approx(log_z)
    assert random_grid(3, 4).log_z(soft={5: [0, 1]}) == pytest.approx(log_z)
    assert random_grid(3, 4).to_text() == as_factors(random_grid(3, 4)).to_text()
    with pytest.raises(latens.InputError, match='"11" has no state "2"'):
        random_grid(3, 4).log_z({11: 2})
    with pytest.raises(latens.InputError, match=r"the table over \(.?0.?, .?1.?\)"):
        graph.grid(np.ones((2, 2, 2)), [[1, -1], [1, 1]])


def test_gibbs_does_not_pass_a_run_that_never_meets_the_ordered_phase():
    n, k = 100, 30
    edges = np.transpose(np.triu_indices(n, 1))
    for coupling, has_two_phases in ((0.03, False), (0.075, True)):
        potts = graph.pairwise(np.eye(k)[[0] * n] / 50, edges, coupling * np.eye(k), log=True)
        ordered, disordered = coupling * len(edges), n * np.log(k) + coupling * len(edges) / k
        assert (ordered > disordered) == has_two_phases
        assert potts.marginals(method="gibbs", seed=1).converged != has_two_phases
