import bz2
import gzip
import io
import lzma
import zipfile

import pytest

from bidwright.errors import DataError
from bidwright.files.unpacking import zstd

TEXT = b"item,reward\na,1\nb,2\n"


def zipped(content, names=("table.csv", "__MACOSX/._table.csv")):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names:
            archive.writestr(name, content)
    return packed.getvalue()


PACKERS = {"gzip": gzip.compress, "bzip2": bz2.compress, "xz": lzma.compress, "zstd": zstd.compress, "zip": zipped}


@pytest.mark.parametrize("kind", PACKERS)
def test_whole_and_cut_files(load_text, kind):
    pack = PACKERS[kind]
    packed = pack(TEXT) if kind == "zip" else pack(TEXT[:16]) + pack(TEXT[16:])
    assert load_text(packed)["reward"].cells.to_list() == [1, 2]
    with pytest.raises(DataError, match=f"damaged {kind} file"):
        load_text(packed[:-5])


@pytest.mark.parametrize(
    ("names", "message"), [(["a", "b"], "holds 2 files"), (["[Content_Types].xml"], "Save the table as CSV")]
)
def test_other_archives(load_text, names, message):
    with pytest.raises(DataError, match=message):
        load_text(zipped(TEXT, names))
