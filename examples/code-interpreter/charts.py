"""The data behind a matplotlib figure, as the SDK's `chart`."""

import math
import re
import sys
from typing import Any

from outputs import Json

MAX_POINTS = 100_000
UNIT = re.compile(r"\s\((.+?)\)|\[(.+?)\]")  # as in "Time (s)" or "Mass [kg]"


def number(value: Any) -> float | None:
    """JSON has no NaN or infinity."""
    return float(value) if math.isfinite(value) else None


def scale_of(axis: Any) -> str:
    converter = type(axis.get_converter() if hasattr(axis, "get_converter") else axis.converter).__name__
    if "Date" in converter:
        return "datetime"
    return "categorical" if "Category" in converter else str(axis.get_scale())


def values_on(axis: Any, positions: Any) -> list[float | str | None]:
    """Turns matplotlib's numbers back into the dates that they stand for."""
    if scale_of(axis) != "datetime":
        return [number(each) for each in positions]
    dates = sys.modules["matplotlib.dates"]
    return [dates.num2date(each).isoformat() if math.isfinite(each) else None for each in positions]


def name_of(artist: Any, otherwise: str) -> str:
    """matplotlib starts a label with an underscore if its user gave none."""
    label = str(artist.get_label() or "")
    return otherwise if not label or label.startswith("_") else label


def label_at(axis: Any, position: float) -> str:
    ticks = zip(axis.get_majorticklocs(), axis.get_majorticklabels(), strict=False)
    nearest = min(ticks, key=lambda tick: abs(float(tick[0]) - position), default=None)
    is_named = scale_of(axis) == "categorical" or type(axis.get_major_locator()).__name__ == "FixedLocator"
    return str(nearest[1].get_text()) if nearest and is_named else f"{position:g}"


def axis_labels(x_axis: Any, y_axis: Any) -> Json:
    labels: Json = {}
    for name, axis in (("x", x_axis), ("y", y_axis)):
        text = axis.get_label_text()
        unit = UNIT.search(text)
        labels |= {f"{name}_label": text or None, f"{name}_unit": unit and (unit[1] or unit[2])}
    return labels


def point_chart(axes: Any, kind: str, series: list[tuple[str, Any]]) -> Json | None:
    if sum(len(points) for _, points in series) > MAX_POINTS:
        return None
    chart: Json = {"type": kind, **axis_labels(axes.xaxis, axes.yaxis)}
    for name, axis in (("x", axes.xaxis), ("y", axes.yaxis)):
        chart[f"{name}_scale"] = scale_of(axis)
        chart[f"{name}_ticks"] = values_on(axis, axis.get_majorticklocs())
        chart[f"{name}_tick_labels"] = [each.get_text() for each in axis.get_majorticklabels()]
    chart["elements"] = [
        {
            "label": label,
            "points": list(zip(values_on(axes.xaxis, points[:, 0]), values_on(axes.yaxis, points[:, 1]), strict=True)),
        }
        for label, points in series
    ]
    return chart


def bar_chart(axes: Any, groups: list[Any]) -> Json:
    """The x axis is that of the categories, whichever way the bars lie."""
    upright = groups[0].orientation != "horizontal"
    across, along = (axes.xaxis, axes.yaxis) if upright else (axes.yaxis, axes.xaxis)
    elements = [
        {
            "label": label_at(across, bar.get_center()[0 if upright else 1]),
            "group": name_of(group, f"Group {index}"),
            "value": number(bar.get_height() if upright else bar.get_width()),
        }
        for index, group in enumerate(groups)
        for bar in group.patches
    ]
    return {"type": "bar", **axis_labels(across, along), "elements": elements}


def pie_chart(wedges: list[Any]) -> Json:
    elements = [
        {"label": name_of(each, ""), "angle": float(each.theta2 - each.theta1), "radius": float(each.r)}
        for each in wedges
    ]
    return {"type": "pie", "elements": elements}


def box_at(axes: Any, outline: Any, along: int) -> Json | None:
    """matplotlib keeps only what it drew: a box, two whiskers from its ends, a median within it, and outliers."""
    across = 1 - along
    left, right = outline[:, across].min(), outline[:, across].max()
    middle, low, high = (left + right) / 2, outline[:, along].min(), outline[:, along].max()
    lines = [(each, each.get_xydata()) for each in axes.lines if len(each.get_xydata())]
    on_middle = [(line, data) for line, data in lines if all(math.isclose(each, middle) for each in data[:, across])]
    whiskers = [data[:, along] for line, data in on_middle if line.get_linestyle() != "None"]
    medians = [data[0, along] for _, data in lines if len(data) == 2 and sorted(data[:, across]) == [left, right]]
    if len(whiskers) != 2 or not medians:
        return None
    dots = [float(each) for line, data in on_middle if line.get_linestyle() == "None" for each in data[:, along]]
    ends = [float(each) for whisker in whiskers for each in whisker]
    least, most = min(ends), max(ends)
    return {
        "label": label_at((axes.xaxis, axes.yaxis)[across], middle),
        "min": least,
        "first_quartile": float(low),
        "median": float(medians[0]),
        "third_quartile": float(high),
        "max": most,
        "outliers": [each for each in dots if not least <= each <= most],
    }


def box_chart(axes: Any) -> Json | None:
    shapes = [each.get_xydata() for each in axes.lines] + [each.get_path().vertices[:5] for each in axes.patches]
    outlines = [each for each in shapes if len(each) == 5 and (each[0] == each[-1]).all()]
    for along in (1, 0):
        boxes = [box_at(axes, each, along) for each in outlines]
        if boxes and all(boxes):
            both = (axes.xaxis, axes.yaxis)
            return {"type": "box_and_whisker", **axis_labels(both[1 - along], both[along]), "elements": boxes}
    return None


def chart_of_axes(axes: Any) -> Json:
    def of_kind(artists: Any, kind: str) -> list[Any]:
        return [each for each in artists if type(each).__name__ == kind]

    chart: Json | None = None
    if wedges := of_kind(axes.patches, "Wedge"):
        chart = pie_chart(wedges)
    elif bars := of_kind(axes.containers, "BarContainer"):
        chart = bar_chart(axes, bars)
    elif boxes := box_chart(axes):
        chart = boxes
    elif dots := of_kind(axes.collections, "PathCollection"):
        series = [(name_of(each, f"Group {index}"), each.get_offsets()) for index, each in enumerate(dots)]
        chart = point_chart(axes, "scatter", series)
    elif axes.lines:
        series = [(name_of(each, f"Line {index}"), each.get_xydata()) for index, each in enumerate(axes.lines)]
        chart = point_chart(axes, "line", series)
    return (chart or {"type": "unknown", "elements": []}) | {"title": axes.get_title() or None}


def chart_of(figure: Any) -> Json | None:
    charts = [chart_of_axes(each) for each in figure.axes if each.get_label() != "<colorbar>"]
    if len(charts) > 1:
        return {"type": "superchart", "title": figure.get_suptitle() or None, "elements": charts}
    return charts[0] if charts else None
