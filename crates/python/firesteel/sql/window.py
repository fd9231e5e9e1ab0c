"""Windows for `Column.over`."""

import sys
from dataclasses import dataclass, replace
from typing import Any

from firesteel.sql.column import Column, _col, _flat, _marks


def _bound(offset: int) -> str:
    distance = "UNBOUNDED" if abs(offset) >= sys.maxsize else f"{abs(offset):d}"
    return "CURRENT ROW" if offset == 0 else f"{distance} {'PRECEDING' if offset < 0 else 'FOLLOWING'}"


@dataclass(frozen=True, eq=False)
class WindowSpec:
    """Partitions, an order and a frame."""

    _partitions: tuple[Column, ...] = ()
    _order: tuple[Column, ...] = ()
    _frame: str = ""

    def partitionBy(self, *cols: Any) -> "WindowSpec":
        return replace(self, _partitions=tuple(map(_col, _flat(cols))))

    def orderBy(self, *cols: Any) -> "WindowSpec":
        return replace(self, _order=tuple(map(_col, _flat(cols))))

    def rowsBetween(self, start: int, end: int) -> "WindowSpec":
        return replace(self, _frame=f"ROWS BETWEEN {_bound(start)} AND {_bound(end)}")

    def rangeBetween(self, start: int, end: int) -> "WindowSpec":
        return replace(self, _frame=f"RANGE BETWEEN {_bound(start)} AND {_bound(end)}")

    def _clause(self) -> tuple[str, tuple[Column, ...]]:
        directions = [key._direction for key in self._order]
        keys = ", ".join(
            f"? {'ASC' if up else 'DESC'} NULLS {'FIRST' if first else 'LAST'}" for up, first in directions
        )
        partitions = f"PARTITION BY {_marks(self._partitions)}" if self._partitions else ""
        return f"{partitions} {keys and f'ORDER BY {keys}'} {self._frame}", self._partitions + self._order


class Window:
    """Starts a `WindowSpec`."""

    unboundedPreceding, currentRow, unboundedFollowing = -sys.maxsize - 1, 0, sys.maxsize
    partitionBy, orderBy = WindowSpec().partitionBy, WindowSpec().orderBy
    rowsBetween, rangeBetween = WindowSpec().rowsBetween, WindowSpec().rangeBetween
