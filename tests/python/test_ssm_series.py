"""Several series in one call must give what each gives alone."""

import numpy as np
import pandas as pd
import pytest

import latens
from latens import ssm

MODEL = ssm.Model("""param gain = 1
time day
input u
initial { x ~ normal(0, 1) }
step    { x ~ normal(x + gain * u, 1) }
observe { y ~ normal(x, 1) }
""")
FRAME = pd.DataFrame(
    {"id": list("babbaab"), "day": [0, 3, 1, 2, 4, 5, 3], "y": [1, 2, 0, 4, np.nan, -1, 3]},
    index=list("pqrstuv"),
)
INPUTS = pd.DataFrame({"id": list("zaabb"), "day": [0, 0, 4, 0, 2], "u": [9, 1, -2, 0.5, 2]})
GAINS = {"a": -1, "b": 2}
TOGETHER = {"by": "id", "inputs": INPUTS, "params": {"gain": GAINS}}


def alone(verb, key, *arguments):
    own = {"inputs": INPUTS[INPUTS["id"] == key], "params": {"gain": GAINS[key]}}
    return getattr(MODEL, verb)(FRAME[FRAME["id"] == key], *arguments, **own)


@pytest.mark.parametrize("verb", ["filter", "smooth"])
@pytest.mark.parametrize(("options", "error"), [({}, 1e-12), ({"particles": 50_000}, 0.25)])
def test_rows_keep_their_order(verb, options, error):
    found = getattr(MODEL, verb)(FRAME, **TOGETHER, **options, seed=1)
    parts = [alone(verb, key) for key in "ab"]
    expected = pd.concat([part.to_pandas() for part in parts]).loc[FRAME.index]
    names = ["day", "x_mean", "x_sd"]
    pd.testing.assert_frame_equal(found.to_pandas()[names], expected[names], atol=error, rtol=0)
    assert found.loglik == pytest.approx(sum(part.loglik for part in parts), abs=2 * error)
    assert MODEL.loglik(FRAME, **TOGETHER, **options, seed=1) == pytest.approx(found.loglik)
    assert found.quantile("x", 0.5) == pytest.approx(found.mean["x"], abs=error)
    if verb == "smooth":
        assert found.paths["x"].mean(axis=0) == pytest.approx(found.mean["x"], abs=0.2)


def test_a_forecast_has_rows_for_each_series():
    found = MODEL.forecast(FRAME, 2, **TOGETHER).to_pandas()
    assert found["series"].tolist() == list("bbaa")
    assert found["day"].tolist() == [4, 5, 6, 7]
    expected = np.concatenate([alone("forecast", key, 2).mean["y"] for key in "ba"])
    assert found["y_mean"].to_numpy() == pytest.approx(expected)


def test_equal_series_have_random_numbers_of_their_own():
    data = {"day": [0, 1, 0, 1], "y": [1, 2, 1, 2], "u": [0] * 4}
    found = MODEL.filter(data, lengths=[2, 2], particles=100, replicates=3, seed=1)
    assert found.mean["x"][1] != found.mean["x"][3]
    assert found.logliks.shape == (3,)
    assert 0 < found.standard_error < 0.5


def test_errors_name_the_row_and_the_series():
    with pytest.raises(latens.InputError, match="row 5: time runs backwards"):
        MODEL.loglik(FRAME.assign(day=[0, 3, 1, 2, 4, 2, 3]), **TOGETHER)
    with pytest.raises(latens.InputError, match="inputs has nothing for the series 'b'"):
        MODEL.loglik(FRAME, by="id", inputs=INPUTS[:3])
    with pytest.raises(latens.InputError, match="one series"):
        MODEL.online(by="id")


def test_a_forecast_whose_rows_overflow_is_refused():
    model = ssm.Model(
        "initial { x = 0 } step { x ~ normal(x[-1], 1) } observe { y ~ normal(x, 1) }"
    )
    with pytest.raises(latens.LimitError):
        model.forecast([1.0, 2.0], steps=2**63, lengths=[1, 1])


def test_dates_are_read_once_for_all_series():
    """Only one series shows that the day comes first."""
    days = {0: "02/01/2020", 1: "03/01/2020", 2: "04/01/2020", 3: "05/01/2020", 4: "06/01/2020"}
    frame = FRAME.assign(day=FRAME["day"].map(days | {5: "13/01/2020"}), u="1")
    counted = FRAME.assign(day=FRAME["day"].replace(5, 11), u=1)
    assert MODEL.loglik(frame, by="id") == MODEL.loglik(counted, by="id")
    found = MODEL.filter(frame, by="id")
    assert found.loglik == MODEL.loglik(frame, by="id")
    assert str(found.times[5])[:10] == "2020-01-13"
    with pytest.raises(latens.InputError, match=r"row 6: .*from 2020-01-04 to 2020-01-02"):
        MODEL.loglik(frame.assign(day=[*frame["day"][:6], days[0]]), by="id")
    with pytest.raises(latens.InputError, match=r'row 4: .*"soon"'):
        MODEL.loglik(frame.assign(day=frame["day"].replace(days[4], "soon")), by="id")
    with pytest.raises(latens.InputError, match="the data are dates, but those of the inputs"):
        MODEL.loglik(frame, by="id", inputs=INPUTS)
