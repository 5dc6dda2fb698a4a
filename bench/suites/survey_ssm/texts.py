"""Compiling, saving and showing."""

from functools import partial

from harness import Cost, Verb
from latens import ssm
from peers import particle_verbs as by_hand
from problems import linear
from suites.survey_ssm.common import line


def wide_text(n):
    states = [f"x{i}" for i in range(n)]
    moves = (f"{x} ~ normal(0.9 * {x} + sin({states[i - 1]}), 1)" for i, x in enumerate(states))
    return f"""
        initial {{ {"; ".join(f"{x} ~ normal(0, 1)" for x in states)} }}
        step {{ {"; ".join(moves)} }}
        observe {{ y ~ normal(x0, 1) }}"""


def saved_and_loaded(n):
    model = ssm.Model(wide_text(n))
    return lambda: model.save("saved.ssm") or len(ssm.load("saved.ssm").states)


def shown(how, n_rows):
    model = linear.regression(n_rows)
    result = ssm.Model(model.text).filter(model.data, quantiles=by_hand.PROBS)
    return lambda: len(how(result))


def plumbing():
    yield Verb(
        "compile, by states",
        (1, 60, 600),
        lambda n: partial(lambda text: len(ssm.Model(text).states), wide_text(n)),
        command=lambda n: line("sample", wide_text(n), None, "--steps", 1),
    )
    yield Verb("save and load", (1, 60, 600), saved_and_loaded)
    yield Verb("print", (10, 5_000, 50_000), partial(shown, repr))
    as_frame = partial(shown, lambda result: result.to_pandas())
    yield Verb("to_pandas", (10, 5_000, 50_000), as_frame, cost=lambda n: Cost(0, 27 * 16 * n))
