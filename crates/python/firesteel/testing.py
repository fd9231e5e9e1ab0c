"""Assertions for a job's tests."""

import math
from decimal import Decimal
from typing import Any

from firesteel.errors import PySparkAssertionError
from firesteel.sql import DataFrame, Row
from firesteel.sql.types import StructType


def assertSchemaEqual(actual: StructType, expected: StructType, ignoreNullable: bool = True) -> None:
    if actual.simpleString() != expected.simpleString() or not (ignoreNullable or actual == expected):
        raise PySparkAssertionError(f"The schemas differ:\n{actual}\n{expected}", "DIFFERENT_SCHEMA")


def assertDataFrameEqual(
    actual: DataFrame | list[Row],
    expected: DataFrame | list[Row],
    checkRowOrder: bool = False,
    rtol: float = 1e-5,
    atol: float = 1e-8,
    ignoreNullable: bool = True,
) -> None:
    def same(a: Any, b: Any) -> bool:
        if isinstance(a, (list, tuple)) and isinstance(b, (list, tuple)):
            return len(a) == len(b) and all(map(same, a, b))
        if isinstance(a, dict) and isinstance(b, dict):
            return a.keys() == b.keys() and all(same(a[key], b[key]) for key in a)
        if isinstance(a, (float, Decimal)) and type(a) is type(b) and a != b:
            return math.isnan(a) and math.isnan(b) or abs(float(a) - float(b)) <= atol + rtol * abs(float(b)) < math.inf
        return bool(a == b)

    if isinstance(actual, DataFrame) and isinstance(expected, DataFrame):
        assertSchemaEqual(actual.schema, expected.schema, ignoreNullable)
    sides = [side.collect() if isinstance(side, DataFrame) else side for side in (actual, expected)]
    ours, theirs = (rows if checkRowOrder else sorted(rows, key=lambda row: str(tuple(row))) for rows in sides)
    if not same(ours, theirs):
        raise PySparkAssertionError(f"The rows differ:\nactual   {ours}\nexpected {theirs}", "DIFFERENT_ROWS")
