"""The look of every table in a terminal."""

from collections.abc import Iterable, Mapping, Sequence

from rich import box
from rich.console import Console
from rich.measure import Measurement
from rich.table import Table
from rich.text import Text

Columns = Mapping[str, Sequence[str]]
"""A table's cells, by header."""


def print_columns(title: str, columns: Columns, caption: str | None = None) -> None:
    table = Table(
        title=title,
        caption=caption,
        title_justify="left",
        title_style="bold",
        box=box.SIMPLE_HEAD,
        min_width=len(title),
    )
    for position, header in enumerate(columns):
        table.add_column(_plain(header), justify="right" if position else "left")
    for cells in zip(*columns.values(), strict=True):
        table.add_row(*map(_plain, cells))
    # At full width, since a narrow terminal would cut digits off the numbers.
    console = Console()
    console.width = max(console.width, Measurement.get(console, console.options.update_width(10_000), table).maximum)
    console.print(table)


def print_lines(lines: Iterable[str]) -> None:
    for line in lines:
        Console().print(_plain(line), soft_wrap=True)


def _plain(name: str) -> Text:
    """A user's text, with no power to style the table or steer the terminal."""
    return Text("".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in name))


def amount(number: float | None) -> str:
    return "-" if number is None else f"{number:,.2f}" if number >= 100 else f"{number:.4g}"
