import shlex

import pytest

from bidwright.cli.app import main
from tests.markets import random_table


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Runs a command in a folder that holds log.csv, and gives its exit status, output and errors."""
    monkeypatch.chdir(tmp_path)
    random_table().write_csv("log.csv")

    def command(line):
        with pytest.raises(SystemExit) as stopped:
            main(shlex.split(line))
        return stopped.value.code, *capsys.readouterr()

    return command
