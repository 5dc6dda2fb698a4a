"""Every verb of graphical models and CRFs, on inputs that nothing was tuned to."""

from harness import Survey
from suites.survey_graph.common import COLUMNS, SWEEPS
from suites.survey_graph.crfs import crf_files, tagging
from suites.survey_graph.exact import PEER_ROWS, queries, results, rows
from suites.survey_graph.inexact import approximations
from suites.survey_graph.learning import learning
from suites.survey_graph.models import files, models

TITLE = "Survey: graphical models and CRFs"
PEERS = ["pyagrum", "pandas", "PyMaxflow", "python-crfsuite"]


def tables():
    formats = {"uai": False, "bif": True, "bifxml": True, "uai.gz": False, "dot": False}
    yield Survey(
        "Graphs: models and files",
        [*models(), *(verb for pair in formats.items() for verb in files(*pair))],
        "The size is the number of variables. A net's variables have 2 to 5 named states and up to "
        "three parents. A tree's have 3 states, and a table for each edge.",
    )
    yield Survey(
        "Graphs: exact queries",
        [*queries(), *rows(), *results()],
        f"A fifth of a net is observed. Tables of evidence have {COLUMNS} columns, or if wide 50 "
        f"rows, with 60% of the cells missing; pyAgrum's time is scaled from {PEER_ROWS} rows.",
    )
    yield Survey(
        "Graphs: approximations and learning",
        [*approximations(), *learning()],
        f"{SWEEPS} sweeps, or 3 rounds of moves. A picture has 5 labels and a Potts table, and a "
        "web has two random edges for each variable. NumPy's Gibbs sampler draws single pixels. "
        "A fit with gaps makes 5 EM updates.",
    )
    yield Survey(
        "Chain CRFs",
        [*tagging("45 labels", 45, 14), *tagging("2 rows a sequence", 9, 2), *crf_files()],
        "The size is the number of rows, each a dict of five features. A fit makes 10 iterations, "
        "and the other jobs use a model that has converged.",
    )
