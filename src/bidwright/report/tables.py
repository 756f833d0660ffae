"""The look of every table in a terminal."""

from collections.abc import Iterable, Mapping, Sequence

from rich import box
from rich.console import Console
from rich.measure import Measurement
from rich.table import Table
from rich.text import Text

Columns = Mapping[str, Sequence[str]]
"""A table's cells, by header."""


def new_table(title: str, headers: Iterable[str]) -> Table:
    table = Table(title=title, title_justify="left", title_style="bold", box=box.SIMPLE_HEAD, min_width=len(title))
    for position, header in enumerate(headers):
        table.add_column(plain(header), justify="right" if position else "left")
    return table


def print_table(table: Table) -> None:
    """Print at full width, since a narrow terminal would cut digits off the numbers."""
    console = Console()
    console.width = max(console.width, Measurement.get(console, console.options.update_width(10_000), table).maximum)
    console.print(table)


def print_columns(title: str, columns: Columns, caption: str | None = None) -> None:
    table = new_table(title, columns)
    table.caption = caption
    for cells in zip(*columns.values(), strict=True):
        table.add_row(*map(plain, cells))
    print_table(table)


def print_lines(lines: Iterable[str]) -> None:
    for line in lines:
        Console().print(plain(line), soft_wrap=True)


def plain(name: str) -> Text:
    """A user's text, with no power to style the table or steer the terminal."""
    return Text("".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in name))


def amount(number: float | None) -> str:
    return "-" if number is None else f"{number:,.2f}" if number >= 100 else f"{number:.4g}"
