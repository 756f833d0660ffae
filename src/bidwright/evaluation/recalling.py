"""Reading a log the way that a model's own log was read."""

from contextlib import suppress

from bidwright.errors import DataError
from bidwright.evaluation.model import Model
from bidwright.evaluation.sources import LogOrSource, ReadOptions, named_columns
from bidwright.files.finding import File
from bidwright.files.sources import name_sources, open_table
from bidwright.logs.auction_log import AuctionLog
from bidwright.logs.names import EACH_WORTH_ONE, KNOWN
from bidwright.logs.published import ipinyou_layout
from bidwright.logs.reading import LogSource


def recalled(model: Model | None, source: LogOrSource, given: ReadOptions) -> ReadOptions:
    """The options given, then the model's column names and features, as far as this log has such columns."""
    if model is None or isinstance(source, AuctionLog) or not (model.columns or model.valuers):
        return given
    own = named_columns(given)
    features = list(dict.fromkeys(name for valuer in model.valuers.values() for name in valuer.feature_names))
    header = _header(source, {*KNOWN, *features, *filter(None, [*model.columns.values(), *own.values()])})
    header.add(EACH_WORTH_ONE)
    kept = {role: name for role, name in model.columns.items() if not name or name in header - {*own.values()}}
    options = given | {"columns": kept | own}
    if model.valuers and given.get("features") is None and header >= {*features}:
        options["features"] = features or "auto"
    return options


def _header(source: LogSource, known: set[str]) -> set[str]:
    for name, table in name_sources(source).items():
        if isinstance(table, File) and not table.path.is_file():
            return known  # a pipe can be read only once, so it is taken to have the model's columns
        with suppress(DataError):  # a folder may start with an empty file, and the reader reports other faults
            return set(open_table(table, name, known, published=ipinyou_layout).columns)
    return set()
