"""Rows and schemas as text."""

import html
from collections.abc import Iterator

from firesteel.sql.types import ArrayType, DataType, DecimalType, MapType, StructType


def table(names: list[str], rows: list[list[str]], truncate: int) -> str:
    def cut(cell: str) -> str:
        cell = cell.replace("\n", "\\n").replace("\t", "\\t").replace("\r", "\\r")
        return (
            cell if not 0 < truncate < len(cell) else cell[:truncate] if truncate < 4 else cell[: truncate - 3] + "..."
        )

    header, *body = [[cut(cell) for cell in row] for row in [names, *rows]]
    widths = [max(3, *map(len, column)) for column in zip(header, *body)]
    rule, pad = "+" + "".join("-" * width + "+" for width in widths), str.rjust if truncate else str.ljust
    lines = ["|" + "".join(pad(cell, width) + "|" for cell, width in zip(row, widths)) for row in [header, *body]]
    return "\n".join([rule, lines[0], rule, *lines[1:], rule]) + "\n"


def html_table(names: list[str], rows: list[list[str]]) -> str:
    def line(tag: str, cells: list[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    return f"<table>{line('th', names)}{''.join(line('td', row) for row in rows)}</table>"


def _flag(name: str, value: bool) -> str:
    return f" ({name} = {str(value).lower()})"


def tree(kind: DataType, indent: str = " |") -> Iterator[str]:
    match kind:
        case StructType():
            parts = [(it.name, it.dataType, _flag("nullable", it.nullable)) for it in kind]
        case ArrayType():
            parts = [("element", kind.elementType, _flag("containsNull", kind.containsNull))]
        case MapType():
            parts = [
                ("key", kind.keyType, ""),
                ("value", kind.valueType, _flag("valueContainsNull", kind.valueContainsNull)),
            ]
        case _:
            parts = []
    for name, inner, note in parts:
        is_plain = isinstance(inner, DecimalType) or inner.simpleString().startswith(("void", "interval", "time"))
        yield f"{indent}-- {name}: {inner.simpleString() if is_plain else inner.typeName()}{note}"
        yield from tree(inner, indent + "    |")
