"""Drawing the library's figures with matplotlib. What they hold is decided in C (plot.h)."""

from collections.abc import Sequence
from importlib import import_module
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from latens._arrays import Floats
from latens._errors import InputError

Axes: TypeAlias = Any
"""A matplotlib Axes, or a list or array of them."""

Figure: TypeAlias = tuple[str | None, float, list[tuple[float, int]], list[tuple[Any, ...]]]
"""The note, the width, each column's share and whether it has one x axis, and the panels."""

LINE, POINTS, BAND, BOXES, TEXTS = range(5)
NUMBERS, COUNTS, DATES, NAMES = range(4)
_PIXELS_AN_INCH = 96
_POINTS_A_PIXEL = 72 / _PIXELS_AN_INCH
_AROUND_A_PANEL = 45
_FONT_SIZE = 9


class _Axis(NamedTuple):
    label: str | None
    scale: int
    low: float
    high: float
    ticks: Floats
    tick_labels: tuple[str, ...] | None


class _Mark(NamedTuple):
    kind: int
    label: str | None
    colour: int
    opacity: float
    size: float
    dashed: bool
    values: Floats
    texts: tuple[str, ...] | None


class _Panel(NamedTuple):
    title: str | None
    height: float
    x: _Axis
    y: _Axis
    marks: list[_Mark]


def _module(name: str) -> Any:
    try:
        return import_module(f"matplotlib.{name}")
    except ImportError as error:
        raise ImportError("plot() needs matplotlib: pip install matplotlib") from error


def _literal(text: str | None) -> str:
    """Keep matplotlib from reading what lies between dollar signs as mathematics."""
    return (text or "").replace("$", r"\$")


def _draw_mark(ax: Axes, mark: _Mark, origin: float) -> Any:
    style = {"color": f"#{mark.colour:06x}", "alpha": mark.opacity, "zorder": 2}
    x, *rest = mark.values.T
    x, size = x + origin, mark.size * _POINTS_A_PIXEL
    if mark.kind == LINE:
        return ax.plot(x, *rest, lw=size, ls="--" if mark.dashed else "-", marker="", **style)[0]
    if mark.kind == POINTS:
        return ax.plot(x, *rest, ls="", marker="o", ms=size, mew=0, **style)[0]
    if mark.kind == BAND:
        return ax.fill_between(x, *rest, lw=0, **style)
    if mark.kind == BOXES:
        right, bottom, top = rest
        corners = np.array([[x, x, right + origin, right + origin], [bottom, top, top, bottom]])
        return ax.add_collection(_module("collections").PolyCollection(corners.T, lw=0, **style))
    for place, text in zip(mark.values, mark.texts or (), strict=True):
        ax.text(*place, _literal(text), va="center", fontsize=_FONT_SIZE, **style)
    return None


def _set_ticks(line: Any, axis: _Axis) -> None:
    """Leave all but names to matplotlib's own locators, which follow a zoom."""
    line.set_label_text(_literal(axis.label), fontsize=_FONT_SIZE)
    line.set_tick_params(labelsize=_FONT_SIZE)
    if axis.scale == NAMES:
        line.set_ticks(axis.ticks, [_literal(label) for label in axis.tick_labels or ()])
    elif axis.scale == DATES:
        dates = _module("dates")
        line.axis_date()
        line.set_major_formatter(dates.ConciseDateFormatter(line.get_major_locator()))
    else:
        locator = _module("ticker").MaxNLocator(
            "auto", steps=[1, 2, 5, 10], integer=axis.scale == COUNTS
        )
        line.set_major_locator(locator)
        formatter = _module("ticker").ScalarFormatter(useOffset=False)
        formatter.set_powerlimits((-5, 9))
        line.set_major_formatter(formatter)


def _draw_panel(ax: Axes, panel: _Panel) -> None:
    origin = _module("dates").date2num(np.datetime64(0, "D")) if panel.x.scale == DATES else 0
    artists = [(_draw_mark(ax, mark, origin), mark.label) for mark in panel.marks]
    _set_ticks(ax.xaxis, panel.x)
    _set_ticks(ax.yaxis, panel.y)
    ax.set_xlim(panel.x.low + origin, panel.x.high + origin)
    ax.set_ylim(panel.y.low, panel.y.high)
    ax.spines[["top", "right"]].set_visible(False)
    if panel.title:
        ax.set_title(_literal(panel.title), loc="left", fontsize=_FONT_SIZE, fontweight="bold")
    if keys := [(artist, _literal(label)) for artist, label in artists if label is not None]:
        ax.legend(
            *zip(*keys, strict=True),
            loc="lower right" if panel.title else "lower left",
            bbox_to_anchor=(1 if panel.title else 0, 1),
            ncols=max(1, min(len(keys), 90 // (8 + max(len(label) for _, label in keys)))),
            frameon=False,
            fontsize=_FONT_SIZE,
            borderaxespad=0,
            handlelength=1.4,
            columnspacing=1.2,
        )


def _new_axes(figure: Figure, panels: Sequence[_Panel]) -> list[Axes]:
    note, width, columns, _ = figure
    heights = [panel.height for panel in panels[:: len(columns)]]
    height = sum(heights) + _AROUND_A_PANEL * (len(heights) + bool(note) + 0.5)
    size = width / _PIXELS_AN_INCH, height / _PIXELS_AN_INCH
    page = _module("pyplot").figure(figsize=size, layout="constrained")
    shares = [share for share, _ in columns]
    grid = page.add_gridspec(len(heights), len(columns), height_ratios=heights, width_ratios=shares)
    axes: list[Axes] = []
    for i in range(len(panels)):
        row, column = divmod(i, len(columns))
        is_shared = columns[column][1]
        axes.append(page.add_subplot(grid[i], sharex=axes[column] if is_shared and row else None))
        axes[i].tick_params(labelbottom=not is_shared or i + len(columns) >= len(panels))
    if note:
        page.supxlabel(note, x=0.01, ha="left", fontsize=_FONT_SIZE - 1, color="#595959", wrap=True)
    return axes


def draw(figure: Figure, ax: Axes) -> Axes:
    """Draw in new axes, or as many panels as there are given ones; return the axes."""
    panels = [
        _Panel(title, height, _Axis(*x), _Axis(*y), [_Mark(*mark) for mark in marks])
        for title, height, x, y, marks in figure[3]
    ]
    axes = _new_axes(figure, panels) if ax is None else list(np.ravel(ax))
    if not axes or not all(isinstance(each, _module("axes").Axes) for each in axes):
        raise InputError(f"ax is {ax!r:.80}, but matplotlib axes, or a list of them, are needed")
    n_columns = len(figure[2])
    for i, (each, panel) in enumerate(zip(axes, panels, strict=False)):
        if figure[2][i % n_columns][1] and i + n_columns >= len(axes):
            panel = panel._replace(x=panels[i::n_columns][-1].x)
        _draw_panel(each, panel)
    if ax is not None:
        return ax
    return axes[0] if len(axes) == 1 else np.array(axes)
