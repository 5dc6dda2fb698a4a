"""The commands on conjugate pairs."""

from math import log
from pathlib import Path

import pytest

POISSON = "gamma_poisson(2, 1)"
ARMS = "arm,won,n\nold,3,10\nnew,9,10\nold,1,5\nnew,4,5\n"
STEP = "year,count\n" + "".join(f"{1900 + t},{9 * (t >= 6)}\n" for t in range(12))


def test_a_saved_posterior_is_the_next_prior(command):
    Path("counts.csv").write_text("year,count\n2001,3\n2002,0\n2003,3\n")
    found = command.json("bayes", "update", POISSON, "counts.csv", "--column", "count")
    assert (found["shape"], found["rate"], found["summary"]["mean"]) == (8, 4, [2])
    assert float(command("bayes", "evidence", POISSON, "counts.csv")) == pytest.approx(-6.148712466)
    command("bayes", "update", POISSON, "counts.csv", "-o", "saved.json")
    table = command("bayes", "update", "saved.json", "counts.csv")
    assert table.startswith("component,mean,sd,mode,lower,upper\nrate,2,")
    scores = command.json("bayes", "predict", "saved.json", "--new", "counts.csv")
    assert scores["log_predictive"][1] == pytest.approx(8 * log(4 / 5))


def test_totals_symbols_and_covariates(command):
    totals = "--total", "successes=7", "--total", "trials=10"
    evidence = command("bayes", "evidence", "beta_bernoulli(2, 3)", *totals)
    assert float(evidence) == pytest.approx(-7.314219887)
    sizes = "dirichlet_categorical([1, 2, 7], symbols=[small, 'extra large', None])"
    found = command.json("bayes", "update", sizes, "-", stdin="size\nsmall\nNone\nsmall\n")
    assert found["alpha"] == [3, 2, 8]
    drawn = command("bayes", "predict", sizes, "--seed", "1").splitlines()
    assert set(drawn) == {"y", "small", "extra large", "None"}
    line = "y,x\n" + "".join(f"{1 + 2 * x},{x}\n" for x in range(50))
    vague = "linear_regression([0, 0], 1e-9, 1, 1e-9)"
    options = "--covariates", "x", "--given", "x=100", "--draws", "5"
    drawn = command.json("bayes", "predict", vague, "-", *options, stdin=line)
    assert drawn["draws"] == pytest.approx([201] * 5, abs=0.01)


@pytest.mark.parametrize(
    ("prior", "totals", "kappa_and_mean"),
    [
        ("normal_inverse_wishart([0], 1, 3, 1)", "n=3 mean=4 cov=2", (4, [3])),
        ("normal_inverse_wishart([0, 0], 1, 3, 1)", "n=3 mean=4,8 cov=2,1,1,2", (4, [3, 6])),
        ("normal_inverse_gamma(0, 1, 3, 1)", "n=3 mean=4 sd=2", (4, 3)),
    ],
)
def test_totals_take_the_shape_that_the_prior_needs(command, prior, totals, kappa_and_mean):
    words = [f"--total={total}" for total in totals.split()]
    found = command.json("bayes", "update", prior, *words)
    assert (found["kappa"], found["mean"]) == kappa_and_mean
    assert "must be" in command.error("bayes", "update", prior, *words[:-1], words[-1] + ",1")


@pytest.mark.parametrize("verb", ["sample", "predict"])
def test_json_reports_the_seed(command, verb):
    drawn = command.json("bayes", verb, POISSON)
    assert len(drawn["draws"]) == 1000
    assert command.json("bayes", verb, POISSON, "--seed", drawn["seed"]) == drawn


def test_groups_and_their_comparison(command):
    arguments = "beta_binomial(1, 1)", "-", "--by", "arm", "--trials", "n"
    table = command("bayes", "update", *arguments, stdin=ARMS).splitlines()
    assert table[1].startswith(f"old,p,2,{5 / 17},")
    direct = command.json("bayes", "compare", "beta_binomial(5, 12)", "beta_binomial(14, 3)")
    assert command.json("bayes", "compare", *arguments, "--baseline=old", stdin=ARMS) == direct
    assert direct["difference"] == pytest.approx(9 / 17)
    plain = command.json("bayes", "update", *arguments, stdin=ARMS)
    fitted = command.json("bayes", "update", *arguments, "--empirical", stdin=ARMS)
    assert fitted["log_evidence"] > plain["log_evidence"]


def test_a_bayes_factor_and_draws(command):
    tosses = "1\n1\n1\n1\n"
    factor = command(
        "bayes", "evidence", "beta_bernoulli(1,1)", "-", "--against", "0.5", stdin=tosses
    )
    assert float(factor) == pytest.approx(log(16 / 5))
    drawn = command.json("bayes", "sample", "gamma_poisson(800, 400)", "--seed", "1")["draws"]
    assert sum(drawn) / 1000 == pytest.approx(2, abs=0.01)


def test_changepoints(command):
    arguments = "bayes", "changepoints", POISSON, "-", "--hazard", "0.01"
    found = command.json(*arguments, stdin=STEP)
    assert found["starts"] == [6]
    assert found["count_probs"][1] > 0.9
    assert command(*arguments, stdin=STEP).startswith("year,prob,segment,rate\n1900,0,0,")
    online = command.json(*arguments, "--online", stdin=STEP)
    assert online["run_lengths"] == [0, 1, 2, 3, 4, 5] * 2
    assert online["log_evidence"] == pytest.approx(found["log_evidence"])
    last = command(*arguments, "--online", stdin=STEP).splitlines()[-1].split(",")
    assert float(last[-1]) == pytest.approx(found["mean"][-1])


def test_mistakes_name_their_place(command):
    Path("bad.csv").write_text("count\n3\n-3\n")
    assert 'bad.csv:3: column "count" is -3' in command.error("bayes", "update", POISSON, "bad.csv")
    assert "rate is 0" in command.error("bayes", "update", "gamma_poisson(2, 0)")
    assert "--by" in command.error("bayes", "update", POISSON, "--empirical", status=2)


def test_the_posterior_of_a_hidden_markov_model(command):
    Path("step.csv").write_text(STEP)
    command("hmm", "fit", "step.csv", "--states", "1", "--emission", "poisson", "-o", "one.json")
    arguments = "hmm", "posterior", "one.json", "step.csv", "--prior", POISSON
    assert command.json(*arguments, "--seed", "1")["mean"]["rate"][0] == pytest.approx(
        56 / 13, 0.01
    )
    mode = command.json("hmm", "fit", "step.csv", "--start", "one.json", "--prior", POISSON)
    assert mode["model"]["emissions"][0]["rate"][0] == pytest.approx(55 / 13)
    assert len(command(*arguments, "--all-draws", "--draws", "5").splitlines()) == 21


def test_the_baseline_is_a_whatever_the_order_of_the_rows(command):
    Path("arms.csv").write_text(ARMS)
    words = "bayes", "compare", "beta_binomial(1, 1)", "arms.csv", "--by=arm", "--trials=n"
    for baseline, difference in [("old", 9 / 17), ("new", -9 / 17)]:
        found = command.json(*words, "--baseline", baseline)
        assert found["difference"] == pytest.approx(difference)
    assert 'the groups are "old" and "new"' in command.error(*words, "--baseline=control")
    assert "with --baseline" in command.error(*words)
    Path("arms.csv").write_text(ARMS.replace("new", "Control"))
    assert command.json(*words)["difference"] == pytest.approx(-9 / 17)


def test_a_prior_that_hides_changes_is_pointed_out(command):
    Path("orders.csv").write_text("orders\n" + "55\n" * 20 + "70\n" * 20)
    far, near = (
        ("bayes", "changepoints", POISSON),
        ("bayes", "changepoints", "gamma_poisson(1, 0.02)"),
    )
    assert "hides changes" in command.run(*far, "orders.csv").stderr
    assert "hides changes" in command.run(*far, "orders.csv", "--online").stderr
    assert "hides changes" not in command.run(*near, "orders.csv", "--online").stderr
    assert command.json(*far, "orders.csv")["starts"] == []
    found = command.json(*near, "orders.csv")
    assert (found["starts"], found["warning"]) == ([20], None)
