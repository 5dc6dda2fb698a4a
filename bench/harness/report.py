"""docs/performance.md, which is also the only store of figures.

Each suite owns the text between its two markers. Cells that were not run keep their rows.
"""

import os
import platform
import re
import statistics
from pathlib import Path

import numpy as np

import latens
from harness.cells import ROOT
from harness.measure import VARIANTS
from harness.survey import LEAST_RATIO, Survey

PAGE = ROOT / "docs" / "performance.md"
NOTHING = "-"
SURVEY_COLUMNS = ["Job", "Sizes", "Python", "C", "Command", "MB", "Peer", "Ratio", "Limit", "Gap"]


def number(value):
    if value is None or isinstance(value, str):
        return value or NOTHING
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}".rstrip(".")


def verdict(target, met):
    return f"{target:,g}: {'met' if met else '**missed**'}"


def as_row(cell, outcome):
    """The text of each column."""
    row = {name: number(figure) for name, figure in outcome.figures.items()}
    row.update(Job=cell.name, Ratio=number(outcome.ratio))
    figure = outcome.figures.get("latens")
    if cell.target is not None and outcome.ratio is not None:
        row["Target"] = verdict(cell.target, outcome.ratio >= cell.target)
    elif cell.target is not None and not cell.peers and not isinstance(figure, str):
        row["Target"] = "under " + verdict(cell.target, figure <= cell.target)
    return row


def _brief(value):
    if isinstance(value, str):
        return value
    return (
        f"{value:,.0f}"
        if value >= 9.95
        else np.format_float_positional(value, 2, False, False, "-")
    )


def _size(count):
    for suffix, unit in ("M", 10**6), ("k", 10**3):
        if count >= unit and count % (unit // 10) == 0:
            return f"{count / unit:g}{suffix}"
    return str(count)


def as_survey_row(verb, found):
    """The text of each column. A ratio under the least that is aimed at is bold."""

    def ratio(theirs, ours):
        if isinstance(theirs, str):
            return theirs
        text = _brief(theirs / ours)
        return text if theirs / ours >= LEAST_RATIO else f"**{text}**"

    lists = {
        "Sizes": map(_size, verb.sizes),
        "Python": map(_brief, found.python),
        "C": map(_brief, found.c if any(found.c) else []),
        "Command": map(_brief, found.command),
        "MB": (f"{max(megabytes, 0):,.0f}" for megabytes in found.megabytes[1:]),
        "Peer": dict.fromkeys(name for name, _ in found.peers),
        "Ratio": map(ratio, [figure for _, figure in found.peers], found.python),
    }
    row = {"Job": verb.name} | {k: " / ".join(items) or NOTHING for k, items in lists.items()}
    if found.limit and len(found.python) == len(verb.sizes):
        row.update(Limit=_brief(found.limit), Gap=_brief(found.python[-1] / found.limit))
    return row


def mean_line(table, rows):
    """Says over how many cells, so that one without a ratio cannot drop out unseen."""
    if table.target is None:
        return ""
    ratios = [
        float(r["Ratio"].replace(",", "")) for r in rows if r.get("Ratio", NOTHING) != NOTHING
    ]
    if not ratios:
        return ""
    mean = statistics.geometric_mean(ratios)
    return (
        f"Geometric mean of the ratios, over {len(ratios)} of {len(table.cells)} cells: "
        f"**{number(mean)}** (target {verdict(table.target, mean >= table.target)})."
    )


def _column_names(table):
    if isinstance(table, Survey):
        return SURVEY_COLUMNS
    peers = list(dict.fromkeys(peer for cell in table.cells for peer in cell.peers))
    names = table.columns or [*peers, "latens", *["Ratio"] * bool(peers), *VARIANTS]
    return ["Job", *names, *["Target"] * any(cell.target is not None for cell in table.cells)]


def _render(table, rows):
    names = _column_names(table)
    lines = [names, ["---"] + ["--:"] * (len(names) - 1)]
    lines += [[row.get(name, NOTHING) for name in names] for row in rows]
    grid = "\n".join("| " + " | ".join(line) + " |" for line in lines)
    parts = [f"### {table.title}", table.note.strip(), f"Unit: {table.unit}.", grid]
    return "\n\n".join(filter(None, [*parts, mean_line(table, rows)]))


def _parse(section):
    """The rows of a suite's section, by table title and cell name."""
    rows, title, names = {}, None, None
    for line in section.splitlines():
        if line.startswith("### "):
            title = line.removeprefix("### ")
        elif line.startswith("| "):
            fields = line[2:-2].split(" | ")
            if fields[0] == "Job":
                names = fields
            elif names:
                rows[title, fields[0]] = dict(zip(names, fields, strict=False))
    return rows


def _hardware():
    info = Path("/proc/cpuinfo")
    text = info.read_text() if info.exists() else ""
    found = dict(re.findall(r"^(model name|cpu family|model)\s*: (.*)", text, re.MULTILINE))
    name = found.get("model name", platform.processor() or platform.machine())
    if "cpu family" in found:
        name += f" (family {found['cpu family']}, model {found['model']})"
    return (
        f"{name}, {latens.threads()} threads on {os.cpu_count()} cores, {latens.simd()} kernels, "
        f"{platform.system()}, Python {platform.python_version()}"
    )


def write(name, suite, tables, new_rows, peer_versions):
    page = PAGE.read_text()
    opening, closing = f"<!-- {name} -->\n", f"<!-- /{name} -->\n"
    if opening not in page:
        page += f"\n{opening}{closing}"
    start, end = page.index(opening) + len(opening), page.index(closing)
    rows = _parse(page[start:end]) | new_rows
    software = ", ".join([f"latens {latens.__version__}", *peer_versions])
    parts = [f"## {suite.TITLE}", f"`make bench ARGS={name}` on {_hardware()}; {software}."]
    for table in tables:
        keys = [(table.title, cell.name) for cell in table.cells]
        if any(key in rows for key in keys):
            parts.append(_render(table, [rows[key] for key in keys if key in rows]))
    PAGE.write_text(page[:start] + "\n\n".join(parts) + "\n" + page[end:])
