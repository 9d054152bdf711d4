"""What the Python kernel shows of tables, charts and images, beside Jupyter's own formats."""

import datetime
import functools
import json
import math
import os
from typing import Any

from outputs import CHART_TYPE, COLUMNS_TYPE, Json

from charts import chart_of

MAX_TABLE_CELLS = 100_000


def as_json(value: object) -> object:
    try:
        return json.loads(json.dumps(value, allow_nan=False))
    except (TypeError, ValueError, RecursionError):
        return None


def text_of(value: object) -> str:
    """What is not UTF-8 is written as Python's escapes."""
    encoded = value if isinstance(value, bytes) else str(value).encode(errors="backslashreplace")
    return encoded.decode(errors="backslashreplace")


def cell_of(value: Any) -> object:
    """pandas's own JSON rounds numbers, drops a time's zone, and fails on bytes."""
    if type(value).__name__ in ("NaTType", "NAType") or value is None:
        return None
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, int):
        return value
    if isinstance(value, datetime.date | datetime.time) or hasattr(value, "isoformat"):
        return value.isoformat()
    if isinstance(value, list | tuple):
        return [cell_of(each) for each in value]
    if isinstance(value, dict):
        return {text_of(name): cell_of(each) for name, each in value.items()}
    return cell_of(value.tolist()) if type(value).__module__ == "numpy" else text_of(value)


def as_columns(table: Any) -> Json | None:
    if table.size > MAX_TABLE_CELLS:
        return None
    return {COLUMNS_TYPE: {text_of(name): cell_of(column.tolist()) for name, column in table.items()}}


def as_chart(figure: Any) -> Json | None:
    chart = chart_of(figure)
    return chart and {CHART_TYPE: chart}


def add_formats(formatter: Any) -> None:
    for kind in (dict, list):
        formatter.formatters["application/json"].for_type(kind, as_json)
    formatter.mimebundle_formatter.for_type_by_name("pandas.core.frame", "DataFrame", as_columns)
    formatter.mimebundle_formatter.for_type_by_name("matplotlib.figure", "Figure", as_chart)


def show_saved_images(image_class: Any, display: Any) -> None:
    """A sandbox has no screen, so a PIL image that the code shows, or saves under a name, becomes a result."""
    save = image_class.save

    @functools.wraps(save)
    def save_and_show(image: Any, target: Any, *arguments: Any, **options: Any) -> None:
        save(image, target, *arguments, **options)
        if isinstance(target, str | os.PathLike):
            display(image)

    image_class.save = save_and_show
    image_class.show = lambda image, title=None: display(image)
