"""A walk-forward backtest of a strategy that holds less of an asset when its risk is high.

The position held on a day depends only on the returns before that day:

- parameters are fitted to earlier rows, and fitted again at fixed intervals;
- the state comes from `predicted`, never from `smooth` or `decode`, which read later rows, nor
  from the filter's `probs`, which has seen the day's own return;
- the position comes from the forecast variance, so it does not matter which state is which.

    python examples/backtest.py
"""

import numpy as np

from latens import hmm

DAYS_A_YEAR = 252
MARKET = hmm.Model(
    "stationary",
    [[0.99, 0.01], [0.03, 0.97]],
    hmm.Normal(mean=[0.0007, -0.001], sd=[0.007, 0.022]),
    states=["calm", "turbulent"],
)


def forecast_risk(returns, first, refit_every):
    """The sd of each day's return as known the evening before; NaN before day `first`."""
    risk = np.full(len(returns), np.nan)
    for start in range(first, len(returns), refit_every):
        end = start + refit_every
        model = hmm.fit(returns[:start], states=2, emission="normal").model
        weights = model.filter(returns[:end]).predicted[start:]
        mean, sd = model.emission.mean, model.emission.sd
        risk[start:end] = np.sqrt(weights @ (sd**2 + mean**2) - (weights @ mean) ** 2)
    return risk


def backtest(returns, first=750, refit_every=125, target_sd=0.008, cost=0.0002):
    """The position held on each day from `first` on, and its return after trading costs."""
    positions = np.minimum(target_sd / forecast_risk(returns, first, refit_every)[first:], 1)
    trades = np.abs(np.diff(positions, prepend=0))
    return positions, positions * returns[first:] - cost * trades


def describe(name, returns):
    wealth = np.cumprod(np.r_[1, 1 + returns])
    drawdown = 1 - (wealth / np.maximum.accumulate(wealth)).min()
    mean, sd = returns.mean() * DAYS_A_YEAR, returns.std() * DAYS_A_YEAR**0.5
    print(f"{name:14} return {mean:6.1%}   volatility {sd:5.1%}   worst drawdown {drawdown:5.1%}")


if __name__ == "__main__":
    simulated = MARKET.sample(20 * DAYS_A_YEAR, seed=1).observations
    held, earned = backtest(simulated)
    describe("buy and hold", simulated[-len(held) :])
    describe("walk forward", earned)
