"""Charts for the pages. No user's text is drawn in one: names go in a legend that is part of the page."""

import base64
import io
from collections.abc import Iterable
from typing import Literal, NamedTuple

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

# Okabe and Ito's colours, which the colour-blind can tell apart. The dashes do the same for print in grey.
_COLOURS = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7a5c00"
_DASHES = (), (4, 1.5), (1, 1), (6, 1.5, 1, 1.5), (2.5, 2.5)
_INK, _RULE = "#4a5565", "#e3e7ed"


class Pen(NamedTuple):
    colour: str
    dashes: tuple[float, ...]
    width: float


REFERENCE = Pen("#b4bcc8", (), 4.5)


def pens(names: Iterable[str]) -> dict[str, Pen]:
    """The first is the boldest."""
    return {
        name: Pen(_COLOURS[number % len(_COLOURS)], _DASHES[number % len(_DASHES)], 1.3 if number else 2.0)
        for number, name in enumerate(names)
    }


def line_chart(lines: Iterable[tuple[Pen, ArrayLike, ArrayLike]], xlabel: str, ylabel: str) -> Axes:
    """Small enough for its text to be read on a phone. Earlier lines lie on top."""
    figure = Figure((4.6, 3.2))
    axes = figure.add_axes((0.17, 0.15, 0.785, 0.82))  # a layout engine would draw everything twice
    for pen, x, y in reversed(list(lines)):
        axes.plot(x, y, color=pen.colour, dashes=pen.dashes, linewidth=pen.width)
    axes.set_xlabel(xlabel, color=_INK)
    axes.set_ylabel(ylabel, color=_INK)
    axes.tick_params(which="both", length=0, labelcolor=_INK, labelsize=9)
    axes.grid(color=_RULE)
    axes.spines[:].set_visible(False)
    return axes


def as_url(figure: Figure, kind: Literal["svg", "png"] = "svg") -> str:
    """The same figure always gives the same bytes."""
    picture = io.BytesIO()
    metadata = dict.fromkeys(("Creator", "Date", "Format", "Type") if kind == "svg" else ("Software",))
    with rc_context({"svg.hashsalt": "bidwright"}):
        figure.savefig(picture, format=kind, dpi=130, metadata=metadata)
    return f"data:image/{'svg+xml' if kind == 'svg' else kind};base64,{base64.b64encode(picture.getvalue()).decode()}"
