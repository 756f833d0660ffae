from pathlib import Path

import pytest


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes a file, in a working folder of the test's own."""
    monkeypatch.chdir(tmp_path)

    def write_file(name, content="price,value\n1,2\n"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    return write_file
