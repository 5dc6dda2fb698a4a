"""The decoding methods, against enumeration and against each other's forms of one model."""

import itertools
import runpy

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import latens
from latens import graph
from support import EXAMPLES, assert_stops_on_ctrl_c, data_path, threads

APPROXIMATE = ["expansion", "swap", "trws", "icm", "local"]


def grid_edges(height, width):
    """In the order of graph.grid."""
    steps = [(v, v + step) for v in range(height * width) for step in (1, width)]
    return np.array(
        [(u, v) for u, v in steps if v < height * width and (v - u == width or v % width)]
    )


class Pairs:
    """A pairwise model in logs, and the log weight of any assignments."""

    def __init__(self, nodes, edges, tables):
        self.nodes, self.edges = nodes, np.asarray(edges)
        self.tables = np.broadcast_to(tables, (len(edges), *tables.shape[-2:]))
        self.model = graph.pairwise(nodes, edges, tables, log=True)

    def weigh(self, states):
        ends = states[..., self.edges[:, 0]], states[..., self.edges[:, 1]]
        edges = self.tables[np.arange(len(self.edges)), *ends]
        return self.nodes[np.arange(len(self.nodes)), states].sum(-1) + edges.sum(-1)

    def best_among(self, choices):
        return self.weigh(np.array(list(itertools.product(*choices)))).max()

    def optimum(self, evidence=()):
        n, n_states = self.nodes.shape
        return self.best_among(
            [[evidence[v]] if v in evidence else range(n_states) for v in range(n)]
        )


def random_edges(rng, n, count):
    return [rng.permutation(n)[:2] for _ in range(count)]


def distances(n_states):
    return abs(np.subtract.outer(*2 * [np.arange(n_states)]))


def picture(size, n_states, seed=0):
    rng = np.random.default_rng(seed)
    y, x = np.mgrid[: size[0], : size[1]]
    seen = (x // 23 + y // 31) % n_states + rng.normal(0, 0.7, size)
    return -((seen[..., None] - np.arange(n_states)) ** 2)


@pytest.mark.parametrize("zeros", [0, 0.08])
def test_the_cut_equals_enumeration(zeros):
    rng, solved = np.random.default_rng(1), 0
    for _ in range(150):
        n = rng.integers(2, 10)
        tables = rng.normal(size=(rng.integers(1, 20), 2, 2)).round(rng.integers(3))
        tables[rng.random(tables.shape) < zeros] = -np.inf
        repels = tables[:, 0, 0] + tables[:, 1, 1] < tables[:, 0, 1] + tables[:, 1, 0]
        tables[repels] = tables[repels, ::-1]
        nodes = np.where(rng.random((n, 2)) < zeros / 2, -np.inf, rng.normal(size=(n, 2)))
        case = Pairs(nodes, random_edges(rng, n, len(tables)), tables)
        evidence = {v: int(rng.integers(2)) for v in range(n) if rng.random() < 0.15}
        if (optimum := case.optimum(evidence)) == -np.inf:
            with pytest.raises(latens.ImpossibleError):
                case.model.decode(evidence, method="cut")
            continue
        found = case.model.decode(evidence, method="cut")
        assert (found.method, found.exact, found.gap) == ("cut", True, 0)
        assert_allclose([found.log_weight, case.weigh(found.states)], optimum, atol=1e-12)
        solved += 1
    assert solved > 50


@pytest.mark.parametrize("table", [[[1, 0], [2, 3]], [[0, 0], [1, 2]], [[1, 2], [3, 6]]])
def test_a_grid_with_zeros_and_evidence_is_cut(table):
    rng = np.random.default_rng(2)
    nodes = rng.random((3, 4, 2))
    with np.errstate(divide="ignore"):
        case = Pairs(np.log(nodes).reshape(-1, 2), grid_edges(3, 4), np.log(table))
    for evidence in [{}, {5: 1}, {11: 0, 0: 1}]:
        found = graph.grid(nodes, table).decode(evidence, method="cut")
        assert_allclose(found.log_weight, case.optimum(evidence))


@pytest.mark.parametrize("huge", [-1e9, -1e30, -1e300])
@pytest.mark.parametrize("n_states", [2, 3])
def test_huge_logs_may_stand_for_zeros(huge, n_states):
    rng, same = np.random.default_rng(6), np.eye(n_states, dtype=bool)
    for _ in range(40):
        tables = rng.random((10, n_states, n_states)) + same
        tables[0, :, rng.integers(n_states)] = tables[1, rng.integers(n_states)] = huge
        tables[2, ~same] = huge
        edges = [(0, 1), (2, 3), (4, 5), *random_edges(rng, 6, 7)]
        case = Pairs(rng.normal(size=(6, n_states)), edges, tables)
        optimum = case.optimum()
        for method in ["trws", "expansion", "best", "cut"][: 6 - n_states]:
            found = case.model.decode(method=method)
            assert found.bound > optimum - 1e-9
            assert found.exact or method in APPROXIMATE
        assert_allclose(case.model.decode(method="best").log_weight, optimum)


def test_the_cut_says_what_stands_in_its_way():
    unlike = [[1, 2], [2, 1]]
    states = {"a": 2, "b": 2, "c": 2, "d": 3}
    factors = [
        ("ab", np.eye(2) + 1),
        ("bc", unlike),
        ("abd", np.arange(1, 13).reshape(2, 2, 3) ** 0),
    ]
    model = graph.Model(states, [(list(scope), table) for scope, table in factors])
    for method in ["cut", "expansion", "swap"]:
        with pytest.raises(latens.InputError, match=r'one has 3 \("a", "b", "d"\)'):
            model.decode(method=method)
    with pytest.raises(latens.InputError, match='"d" has 3 possible states'):
        model.decode({"a": 0}, method="cut")
    with pytest.raises(latens.InputError, match='between "b" and "c" is not submodular'):
        model.decode({"d": 0}, method="cut")
    assert model.decode({"d": 0, "c": 1}, method="cut").states.tolist() == [0, 0, 1, 0]
    with pytest.raises(latens.InputError, match='between "1" and "2" is not submodular'):
        graph.grid(np.ones((3, 3, 2)), unlike).decode({0: 0}, method="cut")


def test_a_frustrated_triangle():
    model = graph.load(data_path("graph/small/frustrated.uai"))
    with pytest.raises(latens.InputError, match='between "0" and "1"'):
        model.decode(method="cut")
    loose = model.decode(method="trws")
    assert not loose.exact
    assert_allclose(np.exp([loose.log_weight, loose.bound]), [4, 8])
    for found in [model.decode(), model.decode(method="best")]:
        assert found.exact
        assert_allclose(np.exp(found.log_weight), 4)


def test_no_move_improves_on_expansion_swap_or_icm():
    rng = np.random.default_rng(3)
    for trial in range(20):
        table = -rng.uniform(0.3, 1.2) * np.minimum(distances(4), 1 + trial % 3)
        nodes = rng.normal(size=(3, 3, 4))
        case = Pairs(nodes.reshape(9, 4), grid_edges(3, 3), table)
        model = graph.grid(nodes, table, log=True) if trial % 2 else case.model
        moves = {
            "expansion": lambda x: [[{s, a} for s in x] for a in range(4)],
            "swap": lambda x: [
                [pair if s in pair else [s] for s in x]
                for pair in itertools.combinations(range(4), 2)
            ],
            "icm": lambda x: [
                [range(4) if u == v else [s] for u, s in enumerate(x)] for v in range(9)
            ],
        }
        for method, moves_from in moves.items():
            found = model.decode(method=method)
            assert found.converged
            reach = max(map(case.best_among, moves_from(found.states.tolist())))
            assert_allclose(found.log_weight, reach)


@pytest.mark.parametrize("n_states", [2, 3, 8, 13, 40])
def test_trws_solves_chains_with_every_form_of_table(n_states):
    rng = np.random.default_rng(n_states)
    apart = distances(n_states)
    general = rng.normal(size=apart.shape)
    for table in [
        -1.5 * (apart > 0),
        2.0 * (apart > 0),
        -0.3 * apart.clip(0, 5),
        -0.2 * apart,
        general,
    ]:
        nodes = rng.normal(size=(1, 30, n_states))
        scores = nodes[0, 0]
        for node in nodes[0, 1:]:
            scores = (scores[:, None] + table).max(0) + node
        found = graph.grid(nodes, table, log=True).decode(method="trws")
        assert found.exact
        assert_allclose(found.log_weight, scores.max())


@pytest.mark.parametrize("method", ["cut", *APPROXIMATE])
def test_a_grid_gives_what_its_edges_do_at_any_thread_count(method):
    size, n_states = (150, 140), 2 if method == "cut" else 3
    nodes, table = picture(size, n_states), -0.8 * distances(n_states)
    case = Pairs(nodes.reshape(-1, n_states), grid_edges(*size), table)
    options = {"method": method, "max_iter": 3, "seed": 1}
    with threads(1):
        alone = graph.grid(nodes, table, log=True).decode(**options)
    with threads(3):
        shared = graph.grid(nodes, table, log=True).decode(**options)
    assert_array_equal(alone.states, shared.states)
    assert (alone.log_weight, alone.bound) == (shared.log_weight, shared.bound)
    listed = case.model.decode(**options)
    assert_allclose([listed.log_weight, listed.bound], [alone.log_weight, alone.bound])
    assert_allclose(case.weigh(alone.states), alone.log_weight)


def test_the_default_decodes_wide_grids_exactly():
    model = graph.grid(picture((200, 190), 2), -distances(2), log=True)
    evidence = {v: v % 2 for v in range(0, 38000, 97)}
    found = model.decode(evidence)
    assert (found.exact, found.method) == (True, "exact")
    assert_allclose(model.condition(evidence).decode().log_weight, found.log_weight)
    assert_allclose(model.decode(evidence, method="trws").bound, found.log_weight, rtol=1e-7)

    model = graph.grid(picture((60, 60), 4), -0.7 * (distances(4) > 0), log=True)
    loose = model.decode(method="trws")
    assert loose.log_weight - 1e-9 <= model.decode().log_weight <= loose.bound + 1e-9


def spin_glass(size):
    rng, edges = np.random.default_rng(4), grid_edges(size, size)
    tables = rng.normal(size=(len(edges), 1, 1)) * (1 - 2 * distances(2))
    return Pairs(rng.normal(0, 0.05, (size * size, 2)), edges, tables)


def test_best_gives_its_gap_where_nothing_is_proved():
    case = spin_glass(70)
    climbed = case.model.decode(method="icm").log_weight
    # A busy machine may do next to nothing in the shorter times.
    tries = (case.model.decode(method="best", seconds=seconds) for seconds in (0.3, 3, 30))
    found = next(each for each in tries if each.log_weight > climbed)
    assert (found.method, found.exact, found.converged) == ("best", False, False)
    assert_allclose(case.weigh(found.states), found.log_weight)
    assert found.gap == found.bound - found.log_weight > 1


def test_local_search_beats_climbing_and_repeats():
    model = spin_glass(12).model
    found = model.decode(method="local", seed=5)
    assert (
        found.log_weight > 0.97 * model.decode().log_weight > model.decode(method="icm").log_weight
    )
    assert_array_equal(found.states, model.decode(method="local", seed=5).states)


def test_best_stops_on_ctrl_c():
    model = spin_glass(70).model
    assert_stops_on_ctrl_c(lambda: model.decode(method="best", seconds=600))


@pytest.mark.parametrize("method", ["cut", *APPROXIMATE, "best"])
def test_rows_and_targets(method):
    model = graph.Model({"a": 2, "b": 2}, [(["a"], [2, 1]), (["a", "b"], [[3, 0], [1, 4]])])
    found = model.decode({"a": [None, 1, 0], "b": [None, None, 1]}, method=method)
    assert found.states.tolist() == [[0, 0], [1, 1], [-1, -1]]
    assert_allclose(np.exp(found.log_weight), [6, 4, 0])
    assert model.decode({"a": 1}, ["b"], method=method).states.tolist() == [1]
    with pytest.raises(latens.InputError, match="cannot sum out"):
        model.decode(targets=["b"], method=method)


def test_limits_are_named():
    with pytest.raises(latens.LimitError, match=r"messages .* need"):
        spin_glass(12).model.decode(method="trws", memory=100)
    unlike = 1 - np.eye(2)
    impossible = graph.pairwise(np.ones((3, 2)), [(0, 1), (1, 2), (0, 2)], unlike)
    for method in [*APPROXIMATE, "best"]:
        with pytest.raises(latens.ImpossibleError):
            impossible.decode(method=method)
    pigeons = graph.pairwise(
        np.ones((13, 12)), np.transpose(np.triu_indices(13, 1)), 1 - np.eye(12)
    )
    with pytest.raises(latens.LimitError, match="found no assignment"):
        pigeons.decode(method="icm")


def test_the_example_cleans_its_pictures(tmp_path, capsys):
    example = runpy.run_path(str(EXAMPLES / "denoise.py"))
    for before, after in example["main"](tmp_path / "denoised.png"):
        assert before > 0.15
        assert after < 0.025
    assert (tmp_path / "denoised.png").read_bytes().startswith(b"\x89PNG")
    assert "after" in capsys.readouterr().out
