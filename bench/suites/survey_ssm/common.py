"""What the parts of this survey share."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from latens import ssm

# Multiply-adds in an exp or a log, and in a normal draw with its share of Philox.
EXP, NORMAL = 16, 55


def line(verb, text, data, *options):
    Path("model.ssm").write_text(text)
    if data is not None:
        pd.DataFrame(data).to_csv("data.csv", index=False)
    return ["ssm", verb, "model.ssm", *([] if data is None else ["data.csv"]), *options]


def flags(options):
    for name, value in options.items():
        yield from (f"--{name.replace('_', '-')}", ",".join(map(str, np.atleast_1d(value))))


def tens(n_series, table):
    """Series of ten rows, interleaved and named by strings."""
    sites = np.tile([f"site {i}" for i in range(n_series)], 10)
    return pd.DataFrame(table).assign(site=sites)


@cache
def simulated(text, n_rows):
    data = ssm.Model(text).sample(n_rows, seed=5).observations
    for i, column in enumerate(data.values() if len(data) > 1 else ()):
        column[np.random.default_rng(i).random(n_rows) < 0.2] = np.nan
    return data


def mean_of(result):
    return result.mean["x"]


def online(text, data):
    """A function that follows the rows one at a time, with the options that it is given."""
    model, rows = ssm.Model(text), pd.DataFrame(data).to_dict("records")

    def run(**options):
        following = model.online(**options)
        return np.array([following.update(row).mean["x"] for row in rows])

    return run
