"""Measure latens beside its peers, and write docs/performance.md."""

import argparse
import re
import sys
from contextlib import closing
from pathlib import Path

sys.path.insert(1, str(Path(__file__).resolve().parents[1] / "build" / "release" / "python"))

from harness import report
from harness.cells import MissingDataError, load_suite, suite_names
from harness.measure import Contest
from harness.survey import Survey


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("suites", nargs="*", help=f"of {', '.join(suite_names())}; all by default")
    add("-k", "--cells", default="", help="a regular expression, sought in 'table: cell'")
    add("--list", action="store_true", help="name the cells, and run nothing")
    add("--alone", action="store_true", help="time only latens; write nothing")
    add("--cached", action="store_true", help="reuse peers' results in build/bench; write nothing")
    add("--seconds", type=float, default=0.2, help="the least time spent on each median")
    options = parser.parse_args()
    for name in set(options.suites) - set(suite_names()):
        parser.error(f"there is no suite {name!r}")
    return options


def run_table(contest, index, table, cells, rows):
    """Add each cell's row to `rows`, yielding its faults as soon as it is there."""
    print(f"{table.title} ({table.unit})")
    width = max(len(cell.name) for _, cell in cells)
    if isinstance(table, Survey):
        measure, as_row = contest.survey, report.as_survey_row
    else:
        measure, as_row = contest.measure, report.as_row
    for position, cell in cells:
        try:
            outcome = measure((index, position), table, cell)
        except MissingDataError as error:
            print(f"  {cell.name}: skipped, since {error}")
            continue
        row = rows[table.title, cell.name] = as_row(cell, outcome)
        shown = [f"{k} {v:>6}" for k, v in row.items() if k != "Job" and v != report.NOTHING]
        print(f"  {cell.name:{width}}", *shown, sep="   ", flush=True)
        yield outcome.faults
    if line := report.mean_line(
        table, [r for (title, _), r in rows.items() if title == table.title]
    ):
        print(" ", line)


def run_suite(name, options):
    """Return the number of faults. The page is written after each cell, so none is lost."""
    suite = load_suite(name)
    tables = list(suite.tables())
    chosen = {}
    for index, table in enumerate(tables):
        for position, cell in enumerate(table.cells):
            if re.search(options.cells, label := f"{table.title}: {cell.name}"):
                chosen.setdefault(index, []).append((position, cell))
                if options.list:
                    print(name, label)
    if options.list or not chosen:
        return 0
    n_faults, rows = 0, {}
    with closing(Contest(name, options)) as contest:
        versions = None if options.alone or options.cached else contest.peer_versions()
        for index, cells in chosen.items():
            for faults in run_table(contest, index, tables[index], cells, rows):
                n_faults += len(faults)
                for fault in faults:
                    print(fault, file=sys.stderr)
                if versions is not None:
                    report.write(name, suite, tables, rows, versions)
    return n_faults


def main():
    options = parse_options()
    n_faults = 0
    for name in options.suites or suite_names():
        try:
            n_faults += run_suite(name, options)
        except MissingDataError as error:
            print(f"{name}: skipped, since {error}")
    return n_faults != 0


if __name__ == "__main__":
    sys.exit(main())
