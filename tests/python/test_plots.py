"""plot(): what matplotlib has been given to draw."""

import io
import pickle
import sys

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.dates import date2num
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from latens import InputError, bayes, graph, hmm, ssm
from support import EXAMPLES

mpl.use("agg")
STICKY = [[0.9, 0.1], [0.1, 0.9]]
LEVELS = hmm.Model([0.5, 0.5], STICKY, hmm.Normal([0, 3], [1, 1]))
Y = LEVELS.sample(50, seed=1).observations
WALK = """time day
param drift = 1 in (0, inf)
initial { x ~ normal(0, 3); far ~ normal(500, 1) }
step { x ~ normal(x, drift); far ~ normal(far, 1) }
observe { y ~ normal(x, 1) }"""


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def boxes(collection):
    return [path.get_extents() for path in collection.get_paths()]


def band_at(collection, x):
    points = np.concatenate([path.vertices for path in collection.get_paths()])
    return np.array([np.sort(points[np.isclose(points[:, 0], at, 0), 1])[[0, -1]] for at in x]).T


def test_states_over_dates_with_gaps():
    y = pd.Series(Y, pd.date_range("2020-01-01", periods=50), name="flow")
    y.iloc[[10, 11, 13]] = np.nan
    smoothed = LEVELS.smooth(y)
    top, bottom = smoothed.plot()
    line, alone = top.lines
    x, drawn = line.get_xydata().T
    days = date2num(y.index)
    assert_array_equal(drawn[~np.isnan(drawn)], y.dropna())
    assert_array_equal(x[~np.isnan(x)], days[y.notna()])
    assert np.isnan(drawn).sum() == 2
    assert_array_equal(alone.get_xydata(), [[days[12], Y[12]]])
    shape = bottom.collections[1].get_paths()[0]
    for day, prob in zip(days, smoothed.probs[:, 1], strict=True):
        assert shape.contains_point((day, 0.999 * prob)) or prob < 1e-6
        assert not shape.contains_point((day, prob + 0.001))
    assert (top.get_ylabel(), legend(top)) == ("flow", ["state 0", "state 1"])


def test_interleaved_sequences_lie_end_to_end():
    frame = pd.DataFrame({"id": ["b", "a"] * 25, "note": "text", "y": Y})
    model = LEVELS.replace(emission={"y": LEVELS.emission})
    decoded = model.decode(frame, by="id")
    top, bottom = decoded.plot()
    assert_array_equal(top.lines[0].get_ydata(), [*Y[::2], np.nan, *Y[1::2]])
    assert [label.get_text() for label in bottom.get_xticklabels()] == ["b", "a"]
    shaded = [any(box.containsx(row) for box in boxes(top.collections[1])) for row in range(50)]
    assert shaded == [*decoded.states[::2], *decoded.states[1::2]]


def test_given_axes_are_filled_and_returned():
    figure, axes = plt.subplots(3)
    assert LEVELS.filter(Y).plot(axes[0]) is axes[0]
    assert axes[0].get_xlabel() == "row" and not axes[1].has_data()
    rest = list(axes[1:])
    assert LEVELS.sample(20, seed=1).plot(ax=rest) is rest
    assert axes[2].has_data() and plt.get_fignums() == [figure.number]
    with pytest.raises(InputError, match="matplotlib axes"):
        LEVELS.filter(Y).plot(Y)


def test_labels_are_not_mathematics():
    names = [r"$\nonsense{$", "_hidden"]
    top, _ = LEVELS.replace(states=names).smooth(pd.Series(Y, name="$ per \x01 $")).plot()
    with mpl.rc_context({"svg.fonttype": "none"}):
        top.figure.savefig(text := io.StringIO(), format="svg")
    assert all(f">{name}<" in text.getvalue() for name in (*names, "$ per \ufffd $"))


def test_symbols_have_lanes_and_once_thinned_their_shares():
    model = hmm.Model([0.5, 0.5], STICKY, hmm.Categorical([[0.2, 0.8]] * 2, symbols=["no", "yes"]))
    top, _ = model.smooth(["yes", None, "no"]).plot()
    assert top.lines[0].get_xydata().tolist() == [[2, 0], [0, 1]]
    assert [label.get_text() for label in top.get_yticklabels()] == ["no", "yes"]
    top, _ = model.forecast(["yes"], 1).plot()
    assert_allclose([box.intervaly for box in boxes(top.collections[0])], [(0, 0.2), (1, 1.8)])
    top, _ = model.smooth(np.tile([0, 1, 1, 1], 5000), codes=True).plot()
    lanes = next(c for c in top.collections if len(c.get_paths()) == 2)
    assert [(box.y0, box.y1) for box in boxes(lanes)] == [(0, 0.25), (1, 1.75)]


def test_thinning_keeps_a_brief_visit_to_a_rare_state():
    y = np.zeros(100_000)
    y[70_001] = 9
    top, _ = LEVELS.decode(y).plot()
    visit, data = top.lines
    assert 70_001 - 64 < visit.get_xdata()[0] <= 70_001
    assert len(data.get_ydata()) <= 3200 and data.get_ydata().max() == 9


def test_many_states_have_lanes():
    n = 100
    model = hmm.Model(np.eye(n)[0], np.roll(np.eye(n), 1, axis=1), hmm.Poisson(np.ones(n)))
    _, lanes = model.smooth(np.ones(n)).plot()
    cells = [(box.x0, box.x1, box.y0) for box in boxes(lanes.collections[0])]
    assert cells == [(3 * k - 0.5, min(3 * k + 3, n) - 0.5, k - 0.5) for k in range(34)]
    assert "adds up 3 states" in lanes.figure.get_supxlabel()


def test_hmm_forecasts_fits_and_residuals():
    forecast = LEVELS.forecast(pd.Series(Y, name="flow"), 4, level=0.8)
    top, _ = forecast.plot()
    assert_array_equal(top.lines[0].get_ydata(), Y[-40:])
    assert_allclose(band_at(top.collections[0], range(1, 5)), [forecast.lower, forecast.upper])
    assert legend(top) == ["80% interval", "data", "mean"]
    assert_allclose(LEVELS.online().forecast(3).plot()[0].lines[0].get_ydata(), 1.5)
    residuals = LEVELS.residuals(Y)
    assert_array_equal(residuals.plot()[0].lines[0].get_ydata(), residuals.residuals)
    fits = hmm.fit(Y, states=[1, 2], emission="normal")
    assert list(fits.plot().lines[2].get_ydata()) == [fit.bic for fit in fits.fits.values()]
    assert_array_equal(fits.fits[2].plot()[0].lines[0].get_ydata(), fits.fits[2].history)


def test_traces_and_densities():
    posterior = hmm.posterior(LEVELS, Y, draws=200, chains=2, seed=1)
    trace, density = posterior.plot(names="mean[1]")
    for chain, drawn in enumerate(posterior.draws["mean"][..., 1]):
        assert_array_equal(trace.lines[chain].get_ydata(), drawn)
        x, y = density.lines[chain].get_xydata().T
        assert y.sum() * (x[1] - x[0]) == pytest.approx(1, abs=0.01)
        assert np.average(x, weights=y) == pytest.approx(drawn.mean(), abs=0.1 * drawn.std())
    with pytest.raises(InputError, match="no parameter 'rate'"):
        posterior.plot(names="rate")


@pytest.mark.parametrize("days", [np.arange(5.0, 55), pd.date_range("2020-01-01", periods=50)])
def test_state_space_bands(days):
    model, data = ssm.Model(WALK), pd.DataFrame({"day": days, "y": Y})
    x = days if isinstance(days, np.ndarray) else date2num(days)
    filtered = model.filter(data, particles=300, seed=1)
    near, far, ess = filtered.plot()
    assert_array_equal(near.lines[0].get_xydata().T, [x, Y])
    assert_allclose(band_at(near.collections[0], x), filtered.quantile("x", [0.025, 0.975]))
    assert_array_equal(far.lines[0].get_ydata(), filtered.mean["far"])
    assert_array_equal(ess.lines[0].get_ydata(), filtered.ess)
    smoothed = model.smooth(data, seed=1).plot(variables="far")
    assert [ax.get_ylabel() for ax in smoothed] == ["y", "far"]
    forecast = model.forecast(data, steps=3, seed=1)
    past, ahead = forecast.plot()[0].lines
    assert_array_equal(past.get_xdata(), x[-40:])
    assert_array_equal(ahead.get_xydata().T, [x[-1] + [1, 2, 3], forecast.mean["y"]])


def test_other_state_space_results():
    model, data = ssm.Model(WALK), {"day": np.arange(50), "y": Y}
    online = model.online(particles=100, seed=1).extend(data)
    near = online.plot()[0]
    assert legend(near)[0] == "± 2 sd"
    assert_allclose(
        band_at(near.collections[0], range(50))[1], online.mean["x"] + 2 * online.sd["x"]
    )
    sample = model.sample(times=[1, 2, 4], draws=20, seed=1)
    assert_array_equal(sample.plot(variables="y").lines[0].get_ydata(), sample.mean["y"])
    profile = ssm.profile(model, data, "drift", [0.2, 0.6, 1, 3])
    ax = profile.plot()
    assert_array_equal(ax.lines[-1].get_ydata(), profile.logliks)
    assert tuple(boxes(ax.collections[0])[0].intervalx) == profile.interval
    assert_array_equal(profile.best.plot().lines[-1].get_ydata(), profile.best.start_logliks)
    functions = ssm.Model.from_functions(
        initial=lambda rng, n, params: rng.normal(size=n),
        step=lambda rng, t, past, params: rng.normal(past[:, -1]),
        observe=lambda t, past, row, params: -((row["y"] - past[:, -1]) ** 2) / 2,
    )
    assert_array_equal(functions.filter(Y, particles=50, seed=1).plot()[0].lines[0].get_ydata(), Y)


def test_marginals():
    model = graph.load(EXAMPLES / "greenhouse.bif")
    found = model.marginals(pd.DataFrame({"leaves": ["green", "wilted"]}), targets=["soil"])
    assert [box.x1 for box in boxes(found.plot(row=1).collections[0])] == list(found["soil"][1])
    with pytest.raises(InputError, match="give row"):
        found.plot()
    weights = np.arange(1.0, 21)
    ax = graph.Model({"a": 20}, [(["a"], weights)]).marginals().plot()
    lengths = [box.x1 for box in boxes(ax.collections[0])]
    assert_allclose(lengths, np.r_[weights[-7:], weights[:-7].sum()] / weights.sum())
    assert ax.get_yticklabels()[-1].get_text() == "13 others"


def test_conjugate_pairs():
    posterior = bayes.BetaBernoulli(2, 2).update([1, 1, 0, 1])
    sides = bayes.compare(bayes.BetaBernoulli(2, 2), posterior)
    for ax in (posterior.plot(), sides.plot()):
        for line, shape in zip(ax.lines, [(2, 2), (5, 3)], strict=True):
            assert_allclose(line.get_ydata(), stats.beta.pdf(line.get_xdata(), *shape))
    with pytest.raises(InputError, match="different unknowns"):
        posterior.plot(prior="gamma_poisson(1, 1)")
    groups = bayes.groups([9, 1, 5], bayes.GammaPoisson(1, 1), by=["x", "y", "z"])
    ax = groups.plot()
    assert [label.get_text() for label in ax.get_yticklabels()] == ["y", "z", "x"]
    assert_allclose(ax.lines[1].get_xdata(), [1, 3, 5])


@pytest.mark.parametrize("find", [bayes.changepoints, bayes.online_changepoints])
def test_changepoints(find):
    found = find([1, 2] * 10 + [12, 14] * 10, bayes.GammaPoisson(1, 0.2))
    top, changes, *_ = found.plot()
    assert_array_equal(top.lines[1].get_ydata(), found.mean)
    assert np.nanmax(changes.lines[0].get_ydata()) == found.probs.max()


def test_a_lack_of_matplotlib_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    with pytest.raises(ImportError, match="pip install matplotlib"):
        LEVELS.smooth(Y).plot()


def note(result):
    return np.ravel(result.plot())[0].figure.get_supxlabel()


def test_an_approximate_result_says_so():
    walk, days = ssm.Model(WALK), {"day": np.arange(50.0), "y": Y}
    reads_back = ssm.Model(WALK.replace("normal(x, 1)", "normal(x + y[-1] / 2, 1)"))
    lagged = hmm.fit(Y, 2, "normal", lags=1, restarts=1).model
    prior, few = bayes.NormalInverseGamma(0, 1, 2, 2), {"particles": 100, "seed": 1}
    search = {"starts": 2, "max_iter": 2}
    uncertain = ssm.Model(WALK.replace("in (0, inf)", "in (0, inf) ~ lognormal(0, 1)"))
    drawn = ssm.posterior(uncertain, days, chains=1, draws=5, warmup=5, seed=1)
    pairs = [
        (uncertain.forecast(days, 2), uncertain.forecast(days, 2, params=drawn, draws=20)),
        (walk.filter(days), walk.filter(days, method="particle", **few)),
        (walk.smooth(days), walk.smooth(days, method="particle", **few)),
        (walk.forecast(days, 2), reads_back.forecast(days, 2, draws=50)),
        (ssm.fit(walk, days, **search), ssm.fit(walk, days, method="particle", **search, **few)),
        (lagged.forecast(Y, 1), lagged.forecast(Y, 2)),
        (bayes.online_changepoints(Y, prior), bayes.online_changepoints(Y, prior, max_runs=5)),
    ]
    for exact, approximate in pairs:
        assert ["approximate" in note(each) for each in (exact, approximate)] == [False, True]
        plt.close("all")


def shows(result, values):
    drawn = [line.get_ydata() for ax in np.ravel(result.plot()) for line in ax.lines]
    return any(np.isin(values[-5:], each).all() for each in drawn)


@pytest.mark.parametrize("verb", ["filter", "smooth", "decode", "forecast"])
def test_data_that_has_changed_is_not_drawn_and_no_data_is_pickled(verb):
    y = Y.copy()
    result = getattr(LEVELS, verb)(y, lengths=[20, 30])
    assert shows(result, Y)
    pickled = pickle.dumps(result)
    assert Y[-1].tobytes() not in pickled
    assert not shows(pickle.loads(pickled), Y)
    y[-1] += 0.01
    with pytest.warns(RuntimeWarning, match="changed"):
        assert not shows(result, y)


@pytest.mark.parametrize(
    "run",
    [
        lambda y: bayes.changepoints(y, bayes.NormalInverseGamma(0, 1, 2, 2)),
        lambda y: bayes.Online(bayes.NormalInverseGamma(0, 1, 2, 2)).extend({"y": y}),
        lambda y: ssm.Model(WALK).online().extend({"day": np.arange(50.0), "y": y}),
    ],
)
def test_other_results_have_a_copy_of_their_data(run):
    result = run(y := Y.copy())
    y[:] = 0
    assert shows(result, Y)
