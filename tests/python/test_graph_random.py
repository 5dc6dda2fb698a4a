"""Seeded random models against enumeration, through conditioning, files and batches."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from graph_random import KINDS, Case, log_sum, named
from latens import graph
from support import threads

MODELS_OF_A_KIND = 25


@pytest.fixture(params=KINDS)
def cases(request):
    return [Case(request.param, seed) for seed in range(MODELS_OF_A_KIND)]


def test_evidence_and_conditioning(cases):
    for case in cases:
        evidence = case.evidence()
        logs = case.given(evidence)
        case.check_marginals(case.model, logs, named(evidence))
        rest = case.model.condition(named(evidence))
        assert rest.variables == tuple(f"v{v}" for v in range(case.n) if v not in evidence)
        case.check_marginals(rest, logs)
        first = dict(list(named(evidence).items())[:1])
        others = {name: state for name, state in named(evidence).items() if name not in first}
        case.check_marginals(case.model.condition(first).condition(others), logs)


def test_a_conditioned_model_survives_files_and_pickles(cases, tmp_path):
    for case in cases:
        evidence = case.evidence()
        rest = case.model.condition(named(evidence))
        rest.save(tmp_path / "rest.uai")
        rebuilt = graph.Model(
            {v: rest.states(v) for v in rest.variables},
            rest.log_factors,
            log=True,
            log_constant=rest.log_constant,
        )
        for copy in (graph.load(tmp_path / "rest.uai"), pickle.loads(pickle.dumps(rest)), rebuilt):
            case.check_marginals(copy, case.given(evidence))


def test_joints_and_decoding(cases):
    possible = 0
    for case in cases:
        evidence = case.evidence(0.2)
        logs, model = case.given(evidence), case.model
        if (log_z := log_sum(logs)) == -np.inf:
            continue
        possible += 1
        kept = case.rng.permutation(case.n)[: case.rng.integers(1, 4)].tolist()
        targets, summed = [f"v{v}" for v in kept], case.summed(logs, kept)
        joint = model.joint(targets, named(evidence))
        assert_allclose(joint.probs, np.exp(summed - log_z), rtol=1e-9, atol=1e-14)
        for scope, probs in model.factor_marginals(named(evidence)).factors:
            expected = np.exp(case.summed(logs, [int(name[1:]) for name in scope]) - log_z)
            assert_allclose(probs, expected, rtol=1e-9, atol=1e-14)
        for wanted, table in ((None, logs), (targets, summed)):
            best = model.decode(named(evidence), wanted)
            assert_allclose([best.log_weight, table[tuple(best.states)]], table.max(), atol=1e-9)
    assert possible > len(cases) / 2


def test_soft_evidence(cases):
    for case in cases:
        soft = {v: case.rng.random(case.sizes[v]) for v in case.evidence(0.5)}
        logs = case.logs + case.weights([([v], np.log(weights)) for v, weights in soft.items()])
        soft = {f"v{v}": weights for v, weights in soft.items()}
        case.check_marginals(case.model, logs, soft=soft)
        case.check_marginals(case.model.weigh(soft), logs)


def test_interventions_remove_the_forced_variables_tables():
    for seed in range(MODELS_OF_A_KIND):
        case = Case("net", seed)
        forced, evidence = case.evidence(), case.evidence(0.2)
        logs = case.weights([factor for factor in case.factors if factor[0][-1] not in forced])
        logs = case.given(evidence, case.given(forced, logs))
        case.check_marginals(case.model, logs, named(evidence), do=named(forced))
        case.check_marginals(case.model.do(named(forced)), logs, named(evidence))


def test_rows_of_evidence(cases):
    for case in cases:
        rows = [case.evidence() for _ in range(11)]
        cells = np.array([[row.get(v, np.nan) for v in range(case.n)] for row in rows])
        found = case.model.marginals(cells, codes=True)
        best = case.model.decode(cells, codes=True)
        for i, row in enumerate(rows):
            logs = case.given(row)
            log_z = log_sum(logs)
            assert_allclose([found.log_z[i], best.log_weight[i]], [log_z, logs.max()], atol=1e-9)
            if log_z == -np.inf:
                assert found.status[i] == best.status[i] == "impossible"
                assert np.isnan(found["v0"][i]).all() and best["v0"][i] is None
                continue
            assert logs[tuple(best.states[i])] == pytest.approx(logs.max(), abs=1e-9)
            for v in range(case.n):
                expected = np.exp(case.summed(logs, [v]) - log_z)
                assert_allclose(found[f"v{v}"][i], expected, rtol=1e-9, atol=1e-14)


def test_draws_follow_the_joint(cases):
    draws = 4000
    for case in cases:
        evidence = case.evidence(0.2)
        logs = case.given(evidence)
        if log_sum(logs) == -np.inf:
            continue
        with threads(1):
            states = case.model.sample(draws, named(evidence), seed=1).states
        assert_array_equal(states, case.model.sample(draws, named(evidence), seed=1))
        counts = np.zeros(case.sizes)
        np.add.at(counts, tuple(states.T), 1)
        expected = draws * np.exp(logs - log_sum(logs))
        assert not counts[logs == -np.inf].any()
        assert (abs(counts - expected) <= 5 * np.sqrt(expected) + 4).all()


@pytest.mark.parametrize("shared", [False, True])
def test_a_grid_is_its_edges(shared):
    rng = np.random.default_rng(2)
    nodes = rng.normal(size=(2, 3, 2))
    edges = [(0, 1), (0, 3), (1, 2), (1, 4), (2, 5), (3, 4), (4, 5)]
    tables = rng.normal(size=(2, 2) if shared else (7, 2, 2))
    x = np.indices([2] * 6)
    logs = sum(nodes.reshape(6, 2)[v][x[v]] for v in range(6))
    logs += sum((tables if shared else tables[e])[x[a], x[b]] for e, (a, b) in enumerate(edges))
    for model in (
        graph.grid(nodes, tables, log=True),
        graph.pairwise(np.exp(nodes).reshape(6, 2), edges, np.exp(tables)),
    ):
        assert_allclose(model.joint(range(6)).probs, np.exp(logs - log_sum(logs)), rtol=1e-12)


def test_a_long_chain_has_its_closed_form():
    n = 100_000
    edges = np.arange(n - 1)[:, None] + [0, 1]
    found = graph.pairwise(np.ones((n, 2)), edges, [[3, 1], [1, 3]]).marginals({0: 0})
    assert found.log_z == pytest.approx((n - 1) * np.log(4), rel=1e-11)
    assert_allclose(found.to_numpy()[:, 0], 0.5 + 0.5 ** (1.0 + np.arange(n)), atol=1e-12)
