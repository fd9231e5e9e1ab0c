"""Python functions in queries."""

import itertools
from collections.abc import Callable
from functools import cache
from typing import Any

from firesteel._native import Session
from firesteel.sql import _values
from firesteel.sql.column import Column, _col, _marks, _sql
from firesteel.sql.types import DataType, _as_type, _from_native, _quoted

_numbers = itertools.count()
_argument_type = cache(_from_native)


class UserDefinedFunction:
    """Called a row at a time, with the GIL."""

    def __init__(self, func: Callable[..., Any], returnType: DataType | str) -> None:
        self.func, self.returnType = func, _as_type(returnType)
        # The number keeps it apart from a built-in function, and from another of the same name.
        self._name = f"{getattr(func, '__name__', 'udf')}#{next(_numbers)}"
        self._session: Session | None = None

    def _register(self, session: Session, name: str) -> None:
        def body(arguments: list[tuple[Any, tuple[Any, ...]]]) -> Any:
            result = self.func(*(_values.to_python(value, _argument_type(kind)) for value, kind in arguments))
            return _values.to_native(result, self.returnType)

        session.register(name, self.returnType._native(), body)

    def __call__(self, *cols: Any) -> Column:
        from firesteel.sql.session import SparkSession

        if self._session is not (session := SparkSession.active()._native):
            self._register(session, self._name)
            self._session = session
        return _sql(f"{_quoted(self._name)}({_marks(cols)})", *map(_col, cols))
