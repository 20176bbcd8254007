"""The pictures of the HTML page."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby

from pgsample.diagnosis.columns.column_report import ColumnReport
from pgsample.diagnosis.columns.pictures import Pictures
from pgsample.estimation.spread import Spread
from pgsample.estimation.verdict import FAULT_FACTOR, factor_apart
from pgsample.output.drawing import Drawing, LogAxis
from pgsample.output.wording import count, count_range, times, visible

_WIDE, _NARROW, _HEIGHT = 1020, 330, 200
_ROW = 30
_MOST_ROWS = 40
_LONGEST_LABEL = 40
_BIN_WIDTH = 4
_COLOURS = 10
_RUNS = (("two-stage", "ANALYZE"), ("uniform", "uniform rows"))


@dataclass(frozen=True)
class Figure:
    """Figures with the same `section` stand side by side. `legend` pairs styles with meanings."""

    section: str
    title: str
    caption: str
    drawing: Drawing
    legend: Sequence[tuple[str, str]] = ()


@dataclass(frozen=True)
class _Row:
    label: str
    reference: Spread
    stored: float | None
    spreads: Sequence[Spread | None]


def estimates_figure(columns: Sequence[tuple[str, ColumnReport]]) -> list[Figure]:
    rows = [
        _Row(label, Spread(real.estimate, real.low, real.high), c.stored, (c.two_stage, c.uniform))
        for label, c in columns
        if (real := c.distinct) and real.estimate
    ]
    caption = "A logarithmic axis. Bars span 95% of the runs; the band is within 2x."
    return _ratio_figure("Estimates against the real count", caption, rows, "real count", _RUNS)


def comparison_figure(
    columns: Sequence[tuple[str, float | None, Spread, Spread | None]],
) -> list[Figure]:
    rows = [_Row(name, ours, stored, (ours, native)) for name, stored, ours, native in columns]
    series = [("two-stage", "emulated ANALYZE")]
    series += [("uniform", "native ANALYZE")] if any(row.spreads[1] for row in rows) else []
    caption = "A logarithmic axis. Bars span 95% of the runs; the band is within 2x."
    return _ratio_figure(
        "Stored distinct counts against fresh runs", caption, rows, "median", series
    )


def column_figures(section: str, column: ColumnReport, pictures: Pictures) -> list[Figure]:
    real = max(column.distinct.estimate if column.distinct else 0, 1)
    return [
        Figure(
            section,
            "The spread of runs",
            "The gap between the two is the layout's doing; the rest is the formula's.",
            _runs(real, pictures),
            (*_RUNS, ("real", "real count")),
        ),
        Figure(
            section,
            "Error against the statistics target",
            "ANALYZE's median and 95% range, modelled. The band is within 2x.",
            _targets(real, pictures),
            _RUNS[:1],
        ),
        Figure(
            section,
            "Values across pages",
            "Each line is the start of a page. Equal values get the same of ten colours.",
            _page_map(pictures.page_map),
            (("once", "seen once here"),),
        ),
    ]


def _ratio_text(ratio: float) -> str:
    return f"{max(ratio, 1 / ratio):,.0f}x {'low' if ratio < 1 else 'high'}"


def _ratio_ticks(axis: LogAxis, most: int) -> list[float]:
    """Round factors on both sides of 1."""
    reach = LogAxis(1.9, max(axis.high, 1 / axis.low), 0, 1)
    share = abs(axis(reach.high) - axis(1)), abs(axis(1 / reach.high) - axis(1))
    factors = reach.ticks(max(2, round(most * max(share) / abs(axis.end - axis.start))))
    factors = [2.0] if reach.high < 5 else [f for f in factors if f == round(f)]
    return [r for factor in factors for r in (factor, 1 / factor) if axis.low <= r <= axis.high]


def _ratio_figure(
    title: str,
    caption: str,
    rows: Sequence[_Row],
    reference: str,
    series: Sequence[tuple[str, str]],
) -> list[Figure]:
    if not rows:
        return []
    if rows[_MOST_ROWS:]:
        rows, caption = rows[:_MOST_ROWS], f"{caption} The first {_MOST_ROWS} of {len(rows):,}."
    labels = [visible(row.label) for row in rows]
    left = 24 + 7.5 * min(max(map(len, labels)), _LONGEST_LABEL)
    top, bottom = 26, 26 + _ROW * len(rows)
    ratios = [
        max(figure, 1) / max(row.reference.median, 1)
        for row in rows
        for spread in (row.reference, *row.spreads)
        if spread
        for figure in (spread.low, spread.high, spread.median if row.stored is None else row.stored)
    ]
    axis = LogAxis.around([*ratios, 1 / FAULT_FACTOR, FAULT_FACTOR], left, _WIDE - 90)
    drawing = Drawing(_WIDE, bottom + 4)
    drawing.box("band", axis(1 / FAULT_FACTOR), top, axis(FAULT_FACTOR), bottom)
    for tick in _ratio_ticks(axis, 8):
        drawing.line("grid", axis(tick), top, axis(tick), bottom)
        drawing.label("tick middle", axis(tick), 16, _ratio_text(tick))
    drawing.line("real", axis(1), top, axis(1), bottom)
    drawing.label("tick end", _WIDE - 4, 16, reference)
    for index, (row, label) in enumerate(zip(rows, labels, strict=True)):
        y = top + _ROW * (index + 0.5)
        shown = label if len(label) <= _LONGEST_LABEL else "…" + label[1 - _LONGEST_LABEL :]
        drawing.line("grid faint", left, y + _ROW / 2, _WIDE, y + _ROW / 2)
        drawing.label("name end", left - 12, y + 4, shown, label)
        drawing.label("name end", _WIDE - 4, y + 4, count(row.reference.median))
        _draw_row(drawing, row, axis, y, series)
    legend = (("stored", "stored"), *series, ("real", reference))
    return [Figure("", title, caption, drawing, legend)]


def _draw_row(
    drawing: Drawing, row: _Row, axis: LogAxis, y: float, series: Sequence[tuple[str, str]]
) -> None:
    def x(figure: float) -> float:
        return axis(max(figure, 1) / max(row.reference.median, 1))

    drawing.box("interval", x(row.reference.low), y - 11, x(row.reference.high), y + 11)
    for (style, name), spread, offset in zip(series, row.spreads, (-5, 5), strict=False):
        if spread:
            tip = f"{name}: {count_range(spread.median, spread.low, spread.high)}"
            drawing.line(
                f"{style} range", x(spread.low), y + offset, x(spread.high), y + offset, tip
            )
            drawing.dot(style, x(spread.median), y + offset, 4, tip)
    if row.stored is not None:
        at = x(row.stored)
        drawing.box("stored", at - 1.5, y - 11, at + 1.5, y + 11, f"stored: {count(row.stored)}")


def _x_ticks(drawing: Drawing, axis: LogAxis, top: float, text: Callable[[float], str]) -> None:
    for tick in axis.ticks(5):
        if tick >= 1 and tick == round(tick):
            drawing.line("grid", axis(tick), top, axis(tick), _HEIGHT - 22)
            drawing.label("tick middle", axis(tick), _HEIGHT - 6, text(tick))


def _runs(real: float, pictures: Pictures) -> Drawing:
    series = [
        [max(f, 1) for f in runs] for runs in (pictures.two_stage_runs, pictures.uniform_runs)
    ]
    axis = LogAxis.around([real, *series[0], *series[1]], 14, _NARROW - 14)
    drawing = Drawing(_NARROW, _HEIGHT)
    _x_ticks(drawing, axis, 4, count)
    for (style, name), runs, floor in zip(_RUNS, series, (88, _HEIGHT - 22), strict=True):
        bins = Counter(round(axis(figure) / _BIN_WIDTH) * _BIN_WIDTH for figure in runs)
        drawing.line("grid", axis.start, floor, axis.end, floor)
        for x, held in bins.items():
            height = max(2, 76 * held / max(bins.values()))
            drawing.box(style, x - 1.7, floor - height, x + 1.7, floor, f"{name}: {held} runs")
    drawing.line("real", axis(real), 4, axis(real), _HEIGHT - 22, f"real count: {count(real)}")
    return drawing


def _targets(real: float, pictures: Pictures) -> Drawing:
    targets = pictures.targets
    lows, medians, highs = (
        [max(getattr(at.estimate, end), 1) / real for at in targets]
        for end in ("low", "median", "high")
    )
    up = LogAxis.around([*lows, *highs, 1 / FAULT_FACTOR, FAULT_FACTOR], _HEIGHT - 22, 4)
    ticks = _ratio_ticks(up, 6)
    left = 8 + 6.5 * max((len(_ratio_text(tick)) for tick in ticks), default=0)
    across = LogAxis.around([at.target for at in targets], left, _NARROW - 8)
    drawing = Drawing(_NARROW, _HEIGHT)
    drawing.box("band", across.start, up(FAULT_FACTOR), across.end, up(1 / FAULT_FACTOR))
    _x_ticks(drawing, across, 4, count)
    for tick in ticks:
        drawing.line("grid", across.start, up(tick), across.end, up(tick))
        drawing.label("tick end", across.start - 5, up(tick) + 4, _ratio_text(tick))
    drawing.line("real", across.start, up(1), across.end, up(1))
    xs = [across(at.target) for at in targets]
    low, middle, high = (list(zip(xs, map(up, f), strict=True)) for f in (lows, medians, highs))
    drawing.path("polygon", "two-stage area", [*low, *reversed(high)])
    drawing.path("polyline", "two-stage curve", middle)
    for at, (x, y) in zip(targets, middle, strict=True):
        error = times(factor_apart(at.estimate.median, real))
        tip = f"target {at.target}: {count(at.estimate.median)}, {error} off, {at.pages:,} pages"
        drawing.dot("two-stage", x, y, 3, tip)
    return drawing


def _page_map(pages: Sequence[Sequence[int]]) -> Drawing:
    drawing = Drawing(_NARROW, _HEIGHT)
    width = _NARROW / max([24, *map(len, pages)])
    height = (_HEIGHT - 6) / max(len(pages), 12)
    for line, page in enumerate(pages):
        x, y = 0.0, 4 + line * height
        for label, run in groupby(page):
            end = x + width * len(list(run))
            style = f"value-{label % _COLOURS}" if label else "once"
            drawing.box(style, x, y, end - 0.7, y + height - 1.5)
            x = end
    return drawing
