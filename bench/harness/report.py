"""docs/performance.md, which is also the only store of figures.

Each suite owns the text between its two markers. Cells that were not run keep their rows.
"""

import os
import platform
import re
import statistics
from pathlib import Path

import latens
from harness.cells import ROOT
from harness.measure import VARIANTS

PAGE = ROOT / "docs" / "performance.md"
NOTHING = "-"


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


def mean_line(table, rows):
    """Says over how many cells, so that one without a ratio cannot drop out unseen."""
    ratios = [
        float(r["Ratio"].replace(",", "")) for r in rows if r.get("Ratio", NOTHING) != NOTHING
    ]
    if table.target is None or not ratios:
        return ""
    mean = statistics.geometric_mean(ratios)
    return (
        f"Geometric mean of the ratios, over {len(ratios)} of {len(table.cells)} cells: "
        f"**{number(mean)}** (target {verdict(table.target, mean >= table.target)})."
    )


def _render(table, rows):
    peers = list(dict.fromkeys(peer for cell in table.cells for peer in cell.peers))
    names = ["Job", *peers, "latens", *["Ratio"] * bool(peers), *VARIANTS]
    names = ["Job", *table.columns] if table.columns else names
    names += ["Target"] * any(cell.target is not None for cell in table.cells)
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
