"""A benchmark's result, and the table of them."""

import dataclasses
import operator
from collections.abc import Sequence

RELATIONS = {"at most": operator.le, "under": operator.lt, "at least": operator.ge, "over": operator.gt}


@dataclasses.dataclass
class Row:
    measure: str
    value: float
    target: tuple[str, float] | None = None
    beside: str = ""

    @property
    def met(self) -> bool | None:
        return None if self.target is None else bool(RELATIONS[self.target[0]](self.value, self.target[1]))


def table(rows: Sequence[Row]) -> str:
    lines = [("MEASURE", "RESULT", "TARGET", "MET", "BESIDE")]
    for row in rows:
        target = f"{row.target[0]} {row.target[1]:g}" if row.target else ""
        lines.append(
            (row.measure, f"{row.value:.3g}", target, {True: "yes", False: "NO", None: ""}[row.met], row.beside)
        )
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
