import os
import subprocess
import sys

from bidwright.compiling import compiler


def test_a_function_runs_where_no_cache_can_be_written():
    names = {}
    exec(compile("def double(number): return 2 * number", "/nowhere/to/write.py", "exec"), names)
    assert compiler()(names["double"])(21) == 42


FIT = """
import bidwright
from bidwright.value.fitting import fit_value_model
table = bidwright.simulate_features(days=3, auctions_per_day=1000, click_rate=0.1)
print(fit_value_model(table.drop("campaign", "time", "price", "click", "conversion"), table["click"])[1].tolist())
"""


def test_a_value_model_is_the_same_from_fresh_and_from_cached_code(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    fresh, cached = (subprocess.check_output([sys.executable, "-c", FIT], env=environment) for _ in range(2))
    assert list(tmp_path.rglob("*solve*"))
    assert fresh == cached
