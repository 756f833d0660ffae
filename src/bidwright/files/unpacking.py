"""Compressed files. The kind is told from the content, not the name."""

import bz2
import gzip
import io
import lzma
import re
import sys
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path, PurePosixPath

from bidwright.errors import DataError
from bidwright.files.finding import as_text, unreadable
from bidwright.files.table import reason

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_HEAD_BYTES = 256
_DAMAGE = (OSError, EOFError, ValueError, RuntimeError, zlib.error, lzma.LZMAError, zstd.ZstdError, zipfile.BadZipFile)


def _unzip(packed: bytes) -> bytes:
    with zipfile.ZipFile(io.BytesIO(packed)) as archive:
        if "[Content_Types].xml" in archive.namelist() or "mimetype" in archive.namelist():
            raise DataError("is a spreadsheet or another office document. Save the table as CSV.")
        # macOS adds a hidden file for each real one.
        members = [each for each in archive.infolist() if not each.is_dir()]
        members = [each for each in members if not PurePosixPath(each.filename).name.startswith(".")]
        if len(members) != 1:
            raise DataError(f"holds {len(members)} files, not one. Unpack it, and give the folder.")
        return archive.read(members[0])


_UNPACKERS: dict[str, tuple[bytes, Callable[[bytes], bytes]]] = {
    "gzip": (rb"\x1f\x8b", gzip.decompress),
    "bzip2": (rb"BZh[1-9](1AY&SY|\x17rE8P\x90)", bz2.decompress),
    "xz": (rb"\xfd7zXZ\x00", lzma.decompress),
    "zstd": (rb"\x28\xb5\x2f\xfd|\x50\x2a\x4d\x18", zstd.decompress),
    "zip": (rb"PK(\x03\x04|\x05\x06)", _unzip),
}


def unpack(path: Path, name: str) -> tuple[Path | bytes, bytes]:
    """A file's content, which is its path if it can be read in place, and the first bytes of that."""
    try:
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES)
            kind = next((kind for kind, (magic, _) in _UNPACKERS.items() if re.match(magic, head)), None)
            # A pipe can be read only once, and Polars can't open a path that isn't Unicode.
            if kind is None and path.is_file() and as_text(path) == str(path):
                return path, head
            content = head + file.read()
    except OSError as error:
        raise unreadable(name, error) from error
    try:
        content = _UNPACKERS[kind][1](content) if kind else content
    except DataError as error:
        raise DataError(f"{name} {error}") from None
    except _DAMAGE as error:
        raise DataError(f"{name} is a damaged {kind} file ({reason(error)}). Copy or export it again.") from error
    if content[257:263] in (b"ustar\0", b"ustar "):
        raise DataError(f"{name} is a tar archive. Unpack it, and give the folder.")
    return content, content[:_HEAD_BYTES]
