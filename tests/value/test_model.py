import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bidwright.files.models import read_model, write_model
from bidwright.value.fitting import fit_value_model
from bidwright.value.model import ModelDescription, ValueModel

STORED = Path(__file__).parent / "stored" / "format-1.model"
REQUEST = {"device": "phone", "region": 3, "viewability": 0.9, "interests": "10000,10004"}

COLUMNS = st.one_of(
    st.lists(st.none() | cells, min_size=1, max_size=6).map(lambda items, dtype=dtype: pl.Series(items, dtype=dtype))
    for cells, dtype in [
        (st.sampled_from(["phone", " tv", "3", "3.0", "0.7", "10001,10003,10001", ",", ""]) | st.text(), pl.String),
        (st.sampled_from(["phone", "3", "0.7", "10001,10003"]), pl.Categorical),
        (st.integers(-1, 40) | st.just(10001), pl.Int64),
        (st.floats(0, 1) | st.floats() | st.just(3.0), pl.Float64),
        (st.booleans(), pl.Boolean),
        (st.lists(st.none() | st.integers(10000, 10005), max_size=3), pl.List(pl.Int64)),
    ]
)


@given(cells=COLUMNS, names=st.sets(st.sampled_from(sorted(REQUEST)), min_size=1))
def test_a_request_scores_as_its_row_does_whatever_it_holds(simulated, cells, names):
    model, frame = simulated[0].model, pl.DataFrame(dict.fromkeys(sorted(names), cells))
    scores = [model.score(row) for row in frame.iter_rows(named=True)]
    np.testing.assert_allclose(scores, model.predict(frame), rtol=1e-12)


def test_the_type_of_a_column_changes_nothing(simulated):
    (model, _), features, _ = simulated
    features = features[:500]
    expected = model.predict(features)
    for retyped in (pl.all().cast(pl.String), pl.col(pl.Int64).cast(pl.Float32), pl.col("interests").str.split(",")):
        np.testing.assert_array_equal(model.predict(features.with_columns(retyped)), expected)
    np.testing.assert_allclose([model.score(row) for row in features.iter_rows(named=True)], expected, rtol=1e-12)
    assert model.predict(features[:0]).shape == (0,)


@pytest.mark.parametrize("known", [["browser"], ["device"], ["domain", "viewability"], ["interests", "slot_width"]])
def test_absent_features_leave_the_mean_rate_as_it_is(simulated, known):
    (model, _), features, _ = simulated
    assert model.predict(features[known]).mean() == pytest.approx(model.predict(features).mean(), rel=0.02)


@pytest.mark.parametrize("rate", [0.01, 0.3])
def test_absent_features_that_move_together_do_too(rate):
    rng = np.random.default_rng(0)
    city = rng.integers(12, size=60_000)
    clicked = rng.random(len(city)) < rate * np.geomspace(0.2, 2.5, 12)[city]
    model, _ = fit_value_model(pl.DataFrame({"city": city, "town": city, "region": city // 3}), clicked)
    assert model.score({}) == pytest.approx(clicked.mean(), rel=0.04)


def test_a_model_survives_a_file_and_a_pickle(simulated, tmp_path):
    (model, _), features, _ = simulated
    write_model(tmp_path / "model", "value", model.describe(), model.learned())
    restored = ValueModel.restore(*read_model(tmp_path / "model", "value", ModelDescription))
    np.testing.assert_array_equal(restored.predict(features), model.predict(features))
    assert model.score(REQUEST) == pickle.loads(pickle.dumps(model)).score(REQUEST)


def test_arrays_that_disagree_with_the_description_are_refused(simulated):
    model = simulated[0].model
    with pytest.raises(ValueError, match="don't match"):
        ValueModel.restore(model.describe(), model.learned() | {"keys": model.learned()["keys"][1:]})


def test_a_stored_model_scores_the_same_in_a_process_with_no_heavy_library():
    program = f"""
import sys
from bidwright.files.models import read_model
from bidwright.value.valuer import ModelDescription, ValueModel
model = ValueModel.restore(*read_model({str(STORED)!r}, "value", ModelDescription))
print(model.score({REQUEST}), *{{"numba", "sklearn", "scipy"}} & set(sys.modules))
"""
    score, *heavy = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert (float(score), heavy) == (pytest.approx(0.1567672440421134, rel=1e-9), [])
