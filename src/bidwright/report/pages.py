"""Filling a template, in the frame that all pages share, to make one HTML file that opens offline."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import escape

from bidwright.errors import OutputError
from bidwright.files.atomic import StrPath, atomic_write, check_output


def write_page(path: StrPath, template: str, title: str, **context: object) -> None:
    loader = FileSystemLoader(Path(__file__).parent)
    pages = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    page = pages.get_template(template).render(title=title, **context)
    with atomic_write(path) as scratch:
        # A note may quote a file name that isn't valid Unicode.
        scratch.write_text(page, encoding="utf-8", errors="backslashreplace")


def check_replaceable(path: Path, title: str) -> None:
    """Refuse a file that exists and isn't an earlier page of this title."""
    check_output(path)
    if not path.exists():
        return
    try:
        with path.open("rb") as file:
            head = file.read(1000)
    except OSError as error:
        raise OutputError(f"Can't read {path}: {error.strerror}. Choose another name with --report.") from error
    if not (head.startswith(b"<!doctype html>") and f"<title>{escape(title)}</title>".encode() in head):
        raise OutputError(
            f"{path} exists, and is not an earlier report of this kind. Choose another name with --report."
        )
