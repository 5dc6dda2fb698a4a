"""Every verb of the state-space models, on inputs that nothing was tuned to."""

from harness import Survey
from suites.survey_ssm.chains import chain
from suites.survey_ssm.kalman import kalman_estimation, kalman_verbs
from suites.survey_ssm.particles import particle_estimation, particle_verbs, simulation_verbs
from suites.survey_ssm.texts import plumbing

TITLE = "Survey: state-space models"
PEERS = ["scipy", "pandas", "statsmodels", "hmmlearn"]


def tables():
    yield Survey(
        "Particles",
        [*particle_verbs(), *simulation_verbs(), *particle_estimation()],
        "Poisson counts on an AR(1), unless the name says otherwise. A size is particles times "
        "rows; or else the rows (online, one path), series, paths, particles (fit) or draws. The "
        "peers are vectorised by hand, and SciPy's linear filter makes their single path.",
    )
    yield Survey(
        "Kalman",
        [*kalman_verbs(), *kalman_estimation()],
        "A wandering level, unless the name says otherwise; seasons are lags, with 3% of the rows "
        "missing. A size is rows, or series.",
    )
    yield Survey(
        "Exact chains", [chain("loglik"), chain("smooth")], "An epidemic among 26 people, by rows."
    )
    yield Survey("Texts and results", list(plumbing()), "A size is states, or rows.")
