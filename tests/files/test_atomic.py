import pytest

from bidwright.errors import OutputError
from bidwright.files.atomic import atomic_write, check_output


@pytest.mark.parametrize(
    ("fault", "raised"), [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(28, "Full"), OutputError)]
)
def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, fault, raised):
    target = tmp_path / "model"
    target.write_text("old")

    def write_half():
        with atomic_write(target) as scratch:
            scratch.write_text("half")
            raise fault

    with pytest.raises(raised):
        write_half()
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("model", "old")]


def test_a_finished_write_replaces_the_file(tmp_path):
    (tmp_path / "model").write_text("old")
    with atomic_write(tmp_path / "model") as scratch:
        scratch.write_text("new")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["new"]


@pytest.mark.parametrize(
    ("name", "cause"),
    [(".", "is a folder"), ("no/model", "doesn't exist"), ("log", "an input"), ("x" * 300, "too long")],
)
def test_hopeless_outputs_are_refused(tmp_path, name, cause):
    (tmp_path / "log").touch()
    with pytest.raises(OutputError, match=cause):
        check_output(tmp_path / name, [tmp_path / "log"])
