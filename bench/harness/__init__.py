"""What a suite is written with.

A suite is a module in bench/suites with a TITLE, a list PEERS of pip requirements, and a function
`tables()` that returns its Tables or Surveys. Each contender imports it in a process and an
empty folder of its own, so import peers, and make data, only inside the set-up functions. An
optional list BARE_PEERS is installed without the requirements that its packages declare.
"""

from harness.cells import COMMAND, ROOT, Cell, Job, Table, close, data_path, memory_job, read_table
from harness.survey import Cost, Survey, Verb

__all__ = [
    "COMMAND",
    "ROOT",
    "Cell",
    "Cost",
    "Job",
    "Survey",
    "Table",
    "Verb",
    "close",
    "data_path",
    "memory_job",
    "read_table",
]
