"""Python functions in queries."""

import itertools
import weakref
from collections.abc import Callable
from functools import cache
from typing import Any

from firesteel._native import Function, Session
from firesteel.sql import _values
from firesteel.sql.column import Column, _col, _made
from firesteel.sql.types import DataType, _as_type, _from_native

_numbers = itertools.count()
_argument_type = cache(_from_native)


class UserDefinedFunction:
    """Called a row at a time, with the GIL."""

    def __init__(self, func: Callable[..., Any], returnType: DataType | str) -> None:
        self.func, self.returnType = func, _as_type(returnType)
        # The number keeps it apart from a built-in function, and from another of the same name.
        self._name = f"{getattr(func, '__name__', 'udf')}#{next(_numbers)}"
        # Only its columns keep the native function. The collector cannot see a cycle that passes through one.
        self._native: Callable[[], Function | None] = lambda: None

    def _body(self, arguments: list[tuple[Any, tuple[Any, ...]]]) -> Any:
        result = self.func(*(_values.to_python(value, _argument_type(kind)) for value, kind in arguments))
        return _values.to_native(result, self.returnType)

    def _register(self, session: Session, name: str) -> None:
        session.register(name, self.returnType._native(), self._body)

    def __call__(self, *cols: Any) -> Column:
        if (function := self._native()) is None:
            function = Function(self._name, self.returnType._native(), self._body)
            self._native = weakref.ref(function)
        return _made("udf", function, [_col(col)._step for col in cols])
