"""A table as a CSV file that is safe to open in a spreadsheet."""

import polars as pl
import polars.selectors as cs

from bidwright.files.atomic import StrPath
from bidwright.files.writing import table_output

# Spreadsheets run a cell that starts with one of these signs, some even after spaces or in their full-width forms.
_FORMULA = r"^([\t\r\n]|\s*[-=+@\x{FF0D}\x{FF1D}\x{FF0B}\x{FF20}])"


def write_csv(table: pl.DataFrame, path: StrPath) -> None:
    """Text is quoted, and gets an apostrophe in front if it would be run as a formula. Numbers are left as they are."""
    safe = table.with_columns((cs.string() | cs.categorical() | cs.enum()).cast(pl.String).str.replace(_FORMULA, "'$1"))
    with table_output(path) as file:
        # Without the byte order mark, Excel garbles names that aren't ASCII.
        safe.write_csv(file, include_bom=True, quote_style="non_numeric")
