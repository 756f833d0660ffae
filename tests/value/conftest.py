import pytest

from bidwright.market.featured import TRUTH, simulate_features
from bidwright.value.fitting import fit_value_model

TRAINING_ROWS = 150_000


@pytest.fixture(scope="session")
def simulated():
    """About 12,000 training clicks in few rows, and the later rows with their true rates."""
    log = simulate_features(1, 200_000, seed=0, click_rate=0.08, truth=True)
    features = log.drop("campaign", "time", "price", "click", "conversion", *TRUTH)
    fitted = fit_value_model(features[:TRAINING_ROWS], log["click"][:TRAINING_ROWS])
    return fitted, features[TRAINING_ROWS:], log[TRAINING_ROWS:]
