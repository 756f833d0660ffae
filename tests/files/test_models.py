import numpy as np
import pytest
import safetensors.numpy

from bidwright.errors import ModelError
from bidwright.files import models
from bidwright.files.models import read_model, write_model

ARRAYS = {"matrix": np.arange(6.0).reshape(2, 3).T, "number": np.array(7), "nothing": np.zeros(0)}


@pytest.fixture
def saved(tmp_path):
    write_model(tmp_path / "model", "toy", {"größe": 3}, ARRAYS)
    return tmp_path / "model"


def test_a_model_comes_back_whole(saved):
    description, arrays = read_model(saved, "toy", dict[str, int])
    assert description == {"größe": 3}
    assert {name: array.tolist() for name, array in arrays.items()} == {k: v.tolist() for k, v in ARRAYS.items()}


def test_any_flipped_bit_or_lost_tail_is_noticed(saved):
    whole = saved.read_bytes()
    for position in range(len(whole)):
        flipped = whole[:position] + bytes([whole[position] ^ 1]) + whole[position + 1 :]
        for content in (flipped, whole[:position]):
            saved.write_bytes(content)
            with pytest.raises(ModelError, match=saved.name):
                read_model(saved, "toy", dict[str, int])


def test_other_files_are_told_apart(saved, tmp_path, monkeypatch):
    with pytest.raises(ModelError, match="holds a toy model"):
        read_model(saved, "bidder", dict)
    with pytest.raises(ModelError, match="no model file"):
        read_model(tmp_path / "absent", "toy", dict)
    safetensors.numpy.save_file({"weights": np.zeros(2)}, tmp_path / "foreign")
    with pytest.raises(ModelError, match="not a Bidwright model"):
        read_model(tmp_path / "foreign", "toy", dict)
    with monkeypatch.context() as later_release:
        later_release.setattr(models, "FORMAT_VERSION", 99)
        write_model(saved, "toy", {}, {})
    with pytest.raises(ModelError, match=r"format 99.*Upgrade"):
        read_model(saved, "toy", dict)
