"""Progress bars for long work. They go to standard error, and only where a person is watching."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial

from rich.console import Console


@cache
def _console() -> Console:
    return Console(stderr=True)


@contextmanager
def progress_bar(description: str, total: int) -> Iterator[Callable[[], None]]:
    """Show a bar while the block runs, and give a function that advances it by one. Bars may nest."""
    console = _console()
    if not (console.is_interactive or console.is_jupyter):
        yield lambda: None
        return

    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        yield partial(bar.advance, bar.add_task(description, total=total))
