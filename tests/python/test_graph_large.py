"""The paths that only large models take, against references in NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import latens
from latens import graph
from support import threads

AGREEING = [[2, 1], [1, 2]]


def chain_reference(nodes, tables):
    """Log Z, the marginals and the greatest log weight, where tables[i] joins i to i + 1."""
    forward, backward, log_z, best = nodes.copy(), np.ones_like(nodes), 0.0, np.log(nodes[0])
    for i, table in enumerate(tables):
        log_z += np.log(forward[i].sum())
        forward[i + 1] *= forward[i] @ table / forward[i].sum()
        best = (best[:, None] + np.log(table)).max(axis=0) + np.log(nodes[i + 1])
    for i in reversed(range(len(tables))):
        backward[i] = tables[i] @ (nodes[i + 1] * backward[i + 1])
        backward[i] /= backward[i].sum()
    both = forward * backward
    return log_z + np.log(forward[-1].sum()), both / both.sum(axis=1, keepdims=True), best.max()


def chain_edges(n):
    return np.stack([np.arange(n - 1), np.arange(1, n)], axis=1)


@pytest.mark.parametrize("k", [17, 101, 256, 257])
def test_chains_with_many_states_and_a_table_for_each_edge(k):
    rng = np.random.default_rng(k)
    nodes, tables = rng.random((5, k)), rng.random((4, k, k))
    model = graph.pairwise(nodes, chain_edges(5), tables)
    log_z, probs, best = chain_reference(nodes, tables)
    found = model.marginals()
    assert_allclose([found.log_z, model.decode().log_weight], [log_z, best], rtol=1e-12)
    assert_allclose(found.to_numpy(), probs, rtol=1e-10)


def test_a_long_strip_is_ordered_and_summed():
    length, side = 900, 6
    nodes = np.random.default_rng(1).random((length, side, 2)) + 0.5
    rows = np.indices((2,) * side).reshape(side, -1).T
    within = 2.0 ** (rows[:, 1:] == rows[:, :-1]).sum(axis=1)
    between = 2.0 ** (rows[:, None] == rows).sum(axis=2)
    weights = within * nodes[:, np.arange(side), rows].prod(axis=2)
    log_z = chain_reference(weights, [between] * (length - 1))[0]
    model = graph.grid(nodes, AGREEING)
    assert model.log_z() == pytest.approx(log_z, rel=1e-12)
    assert model.plan().width <= 1.5 * side


def test_a_wide_grid_is_refused_unless_it_falls_apart():
    side = 70
    nodes = np.ones((side, side, 2))
    with pytest.raises(latens.LimitError, match=f"at width {side} it needs more than"):
        graph.grid(nodes, AGREEING).marginals()
    n_edges = 2 * side * (side - 1)
    unlinked = graph.grid(nodes, [[3, 3], [3, 3]])
    assert unlinked.log_z() == pytest.approx(side**2 * np.log(2) + n_edges * np.log(3))
    assert graph.grid(nodes, np.eye(2)).log_z({0: 1}) == pytest.approx(0)

    stripes = np.full((side, side), np.nan)
    stripes[::4] = 0
    observed = graph.grid(nodes, AGREEING).log_z(stripes.ravel())
    nodes[::4, :, 1] = 0
    assert graph.grid(nodes, AGREEING).log_z() == pytest.approx(observed)

    nodes[1:, :, 1] = 1
    assert graph.grid(nodes, AGREEING).log_z({0: 1}) == -np.inf


@pytest.mark.parametrize("strength", [1, 12], ids=["mild tables", "some harsh ones"])
def test_gibbs_on_a_field_whose_blocks_are_grouped(strength):
    n, rng = 20_000, np.random.default_rng(2)
    nodes, logs = rng.random((n, 3)) + 0.2, rng.random((n - 1, 3, 3))
    logs[::7, 0, 1] *= -strength
    model = graph.pairwise(nodes, chain_edges(n), np.exp(logs))
    with threads(3):
        found = model.marginals(method="gibbs", max_iter=40, seed=1).to_numpy()
    with threads(1):
        assert_array_equal(model.marginals(method="gibbs", max_iter=40, seed=1).to_numpy(), found)
    probs = chain_reference(nodes, np.exp(logs))[1]
    scores = (found - probs) / np.sqrt(probs * (1 - probs) / (8 * 32))
    assert np.mean(scores**2) == pytest.approx(1, abs=0.05)


def test_gibbs_counts_every_factor_of_a_hub():
    n, rng = 700, np.random.default_rng(4)
    nodes, tables = rng.random((n, 3)) + 0.2, np.exp(rng.normal(0, 0.05, (n - 1, 3, 3)))
    edges = np.stack([np.zeros(n - 1, int), np.arange(1, n)], axis=1)
    logs = np.log(nodes[0]) + np.log(np.einsum("eab,eb->ea", tables, nodes[1:])).sum(axis=0)
    weights = np.exp(logs - logs.max())
    found = graph.pairwise(nodes, edges, tables).marginals(method="gibbs", max_iter=1000, seed=1)
    assert_allclose(found[0], weights / weights.sum(), atol=0.03)


@pytest.mark.parametrize("most_states", [2, 4, 8, 19])
def test_mean_field_ends_on_its_fixed_point_and_bound(most_states):
    rng = np.random.default_rng(most_states)
    sizes = [most_states] * 3 + rng.integers(1, most_states + 1, 6).tolist()
    scopes = [rng.permutation(9)[: rng.integers(1, 4)].tolist() for _ in range(20)]
    factors = [(scope, rng.normal(0, 0.4, np.take(sizes, scope))) for scope in scopes]
    factors += [(scope, 0.3 + 0.5 * np.eye(most_states)) for scope in ([0, 1], [2, 1])]
    found = graph.Model(sizes, factors, log=True).marginals(method="mean_field", tol=1e-13)
    q = [found[v] for v in range(9)]

    def expected(scope, logs, kept):
        others = [item for u in scope if u not in kept for item in (q[u], [u])]
        return np.einsum(logs, scope, *others, kept)

    for v, own in enumerate(q):
        logs = sum((expected(*pair, [v]) for pair in factors if v in pair[0]), np.zeros(len(own)))
        assert_allclose(own, np.exp(logs) / np.exp(logs).sum(), rtol=1e-10)
    entropy = -sum(own @ np.log(own) for own in q)
    assert found.log_z == pytest.approx(entropy + sum(expected(*pair, []) for pair in factors))


@pytest.mark.parametrize("corners", [(0, 1, 1, 0), (1, 0, 0, 1), (0, 0, 1, 0), (1, 0, 1, 0.5)])
def test_binary_propagation_holds_the_widest_table_and_surest_nodes(corners):
    rng = np.random.default_rng(3)
    nodes = np.zeros((16, 9, 2))
    nodes[..., 1] = rng.choice([-390, -300, 300, 390], (16, 9))
    nodes[::2, ::2] = rng.normal(size=(8, 5, 2))
    model = graph.grid(nodes, -39.9 * np.reshape(corners, (2, 2)), log=True)
    found, exact = model.marginals(method="bp", damping=0), model.marginals()
    assert found.log_z == pytest.approx(exact.log_z, rel=1e-12)
    assert_allclose(found.to_numpy(), exact.to_numpy(), atol=1e-10)


@pytest.mark.parametrize("k", range(2, 10))
def test_trws_passes_the_same_messages_whether_or_not_the_sizes_are_alike(k):
    rng = np.random.default_rng(k)
    for table in (rng.normal(size=(k, k)), np.eye(k), -np.eye(k)):
        model = graph.grid(rng.normal(size=(20, 37, k)), table, log=True)
        factors = [([int(v) for v in scope], logs) for scope, logs in model.log_factors]
        with_a_loner = graph.Model([k] * 740 + [k + 1], factors, log=True)
        found, truth = (own.decode(method="trws", max_iter=1) for own in (model, with_a_loner))
        assert_allclose([found.log_weight, found.upper], [truth.log_weight, truth.upper], 1e-12)


@pytest.mark.parametrize(("height", "width"), [(1, 6), (6, 1), (5, 8)])
def test_mean_field_finds_the_tables_of_a_grid_without_listing_them(height, width):
    rng = np.random.default_rng(width)
    nodes, n = rng.normal(size=(height, width, 3)), height * width
    tables = rng.normal(size=(2 * n - height - width, 3, 3))
    model = graph.grid(nodes, tables, log=True)
    edges = [[int(v) for v in scope] for scope, _ in model.log_factors[n:]]
    listed = graph.pairwise(nodes.reshape(n, 3), edges, tables, log=True)
    found, truth = (own.marginals(method="mean_field", max_iter=3) for own in (model, listed))
    assert_allclose(found.to_numpy(), truth.to_numpy(), rtol=1e-12)
    assert_allclose(found.log_z, truth.log_z, rtol=1e-12)
