"""Prints results to stdout as a table, CSV or JSON."""

import csv
import json
import sys
from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


FormatOption = Annotated[Format, typer.Option("--format", help="How to print the results.")]


def print_rows(rows: Sequence[Mapping[str, Any]], form: Format, columns: Sequence[str]) -> None:
    """JSON has every key of each row; a table and CSV have ``columns``."""
    if form is Format.JSON:
        typer.echo(json.dumps(rows, indent=2, default=str))
    elif form is Format.CSV:
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerows([columns, *([_inert(row[column]) for column in columns] for row in rows)])
    else:
        table = Table(*(Column(column, overflow="fold") for column in columns), box=None, pad_edge=False)
        for row in rows:
            table.add_row(*(Text(_readable(row[column])) for column in columns))
        Console(width=None if sys.stdout.isatty() else 10_000).print(table)


def print_record(record: Mapping[str, Any], form: Format, brief: Mapping[str, Any]) -> None:
    """JSON has the whole ``record``; a table and CSV have ``brief``."""
    if form is Format.JSON:
        typer.echo(json.dumps(record, indent=2))
    elif form is Format.CSV:
        print_rows([brief], form, list(brief))
    else:
        print_rows(
            [{"result": key, "value": value} for key, value in brief.items()], form, ["result", "value"]
        )


def _inert(value: Any) -> Any:
    """Keeps a spreadsheet from taking a file name for a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value


def _readable(value: Any) -> str:
    """Control characters in a file name must not reach the terminal."""
    text = "" if value is None else f"{value:.4g}" if isinstance(value, float) else str(value)
    return text if text.isprintable() else repr(text)
