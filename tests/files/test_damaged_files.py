"""Whatever is done to a file's bytes, it is read, or refused with a message that names it."""

import gzip
import io
import random
from pathlib import Path

import polars as pl
import pytest

import bidwright
from bidwright.bandit import read_decisions
from bidwright.errors import BidwrightError
from bidwright.files.table import reason
from tests.markets import random_table

TABLE = random_table(episodes=2, auctions=8, campaigns="ab")
PIECES = (b"", b"\0", b"\xff", b'"', b",", b"\n", b"\r", b"-", b"1e999", b"NaN", b"9" * 25, b"null", b"[1]", b"{}")


def parquet():
    TABLE.write_parquet(file := io.BytesIO(), compression="uncompressed")
    return file.getvalue()


FILES = {
    "csv": lambda: TABLE.write_csv().encode(),
    "features": lambda: TABLE.rename({"value": "depth"}).write_csv(separator=";", decimal_comma=True).encode(),
    "jsonl": lambda: TABLE.write_ndjson().encode(),
    "gzip": lambda: gzip.compress(TABLE.write_csv().encode(), mtime=0),
    "parquet": parquet,
    "decisions": (Path(__file__).parents[1] / "bandit/stored/format-1.jsonl").read_bytes,
}


@pytest.mark.parametrize("kind", FILES)
def test_a_damaged_file_is_read_or_named(tmp_path, kind):
    sound, rng, refusals = FILES[kind](), random.Random(0), []
    read = read_decisions if kind == "decisions" else bidwright.read_log
    for _ in range(40):
        start, piece = rng.randrange(len(sound)), rng.choice(PIECES)
        (tmp_path / "sample").write_bytes(sound[:start] + piece + sound[start + rng.choice([len(piece), 1]) :])
        try:
            read(tmp_path / "sample")
        except BidwrightError as error:
            refusals.append(str(error))
    assert refusals
    assert all("sample" in refusal for refusal in refusals)


def test_a_panic_is_explained_and_not_quoted():
    assert reason(pl.exceptions.PanicException("called `Result::unwrap()`")).startswith("Polars broke down")
