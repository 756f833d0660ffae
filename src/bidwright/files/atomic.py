"""Writing a file so that it appears whole or not at all."""

import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from bidwright.errors import OutputError
from bidwright.files.finding import find_files, would_find

StrPath = str | os.PathLike[str]


def check_output(path: StrPath, inputs: Iterable[StrPath] = ()) -> None:
    """Refuse, before any long work, an output that can't be written or would replace or join the inputs."""
    target = Path(path)
    try:
        exists = target.exists()
    except (OSError, ValueError) as error:
        raise _unwritable(path, error) from error
    if exists and not target.is_file():
        raise OutputError(f"{path} is a folder or a device. Give the name of a file to write.")
    if not target.parent.is_dir():
        raise OutputError(f"Can't write {path}: the folder {target.parent} doesn't exist. Create it first.")
    sources = [os.fspath(source) for source in inputs]
    files = (Path(file) for source in sources for file in find_files(source))
    if exists and any(file.exists() and target.samefile(file) for file in files):
        raise OutputError(f"{path} is also an input, and writing would destroy it. Choose another name.")
    for source in sources:
        if would_find(source, target):
            raise OutputError(
                f"{path} would be read as part of {source} from then on. Write it elsewhere, or start its name with _."
            )


@contextmanager
def atomic_write(path: StrPath, faults: tuple[type[Exception], ...] = ()) -> Iterator[Path]:
    """Give a scratch path to write. It replaces `path` if the block succeeds, and vanishes if not.

    `faults` are the errors, besides OSError, by which the writing library reports a full disk.
    """
    check_output(path)
    target = Path(path).resolve()
    scratch = target.with_name(f".{uuid.uuid4().hex}.part")
    expected: tuple[type[Exception], ...] = (OSError, *faults)
    try:
        scratch.touch()
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(target)
    except expected as error:
        raise _unwritable(path, error) from error
    finally:
        if scratch.exists():  # on a read-only disk, unlinking a missing file fails too
            scratch.unlink()


def _unwritable(path: StrPath, error: Exception) -> OutputError:
    cause = getattr(error, "strerror", None) or error
    return OutputError(f"Can't write {path}: {cause}. Check the name, the permissions and the free space.")
