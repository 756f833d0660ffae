import csv

import polars as pl

from bidwright.report.spreadsheet import write_csv


def test_text_is_never_a_formula_and_numbers_stay_numbers(tmp_path):
    formulas = ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "\tx", "\rx", "\N{FULLWIDTH EQUALS SIGN}1"]
    harmless = ["a=1", 'x",=1', "007", "東京;=1"]
    write_csv(pl.DataFrame({"campaign": formulas + harmless, "error": -0.6, "clicks": None}), tmp_path / "rows.csv")
    with (tmp_path / "rows.csv").open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file, quoting=csv.QUOTE_NONNUMERIC)
    assert header == ["campaign", "error", "clicks"]
    assert rows == [[name, -0.6, ""] for name in [*(f"'{formula}" for formula in formulas), *harmless]]
