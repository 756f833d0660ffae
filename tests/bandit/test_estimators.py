import numpy as np
import polars as pl
import pytest

from bidwright.bandit import estimators


def coverage(draw_log, truth, reward_range=(0, 1), logs=1000):
    """The share of logs whose interval holds the truth, and the mean width, for IPS, SNIPS and doubly robust."""
    rng, results = np.random.default_rng(0), []
    for _ in range(logs):
        weights, rewards, predicted, expected = draw_log(rng)
        results.append(
            [
                estimators.ips(weights, rewards, reward_range),
                estimators.snips(weights, rewards, reward_range),
                estimators.doubly_robust(weights, rewards, predicted, expected, reward_range),
            ]
        )
    _, low, high = np.array(results).T
    return ((low <= truth) & (truth <= high)).mean(axis=1), (high - low).mean(axis=1)


def uniform_from_skewed(rates, rows, trials=1, skew=2.0):
    """Logs made by a policy that favours the first actions, to evaluate uniform choice, with a biased reward model."""
    logging = np.arange(1, len(rates) + 1) ** -skew
    logging /= logging.sum()

    def draw_log(rng):
        actions = rng.choice(len(rates), rows, p=logging)
        model = trials * (0.5 * rates + 0.3 * rates.mean())
        rewards = rng.binomial(trials, rates[actions]).astype(float)
        return 1 / len(rates) / logging[actions], rewards, model[actions], np.full(rows, model.mean())

    return draw_log


@pytest.mark.parametrize(
    ("rates", "rows", "trials"),
    [
        (np.linspace(0.1, 0.9, 10), 2000, 1),
        (np.linspace(0.9, 0.1, 10), 300, 10),
        (np.linspace(0.001, 0.01, 34), 5000, 1),
        (np.linspace(0.01, 0.001, 34), 5000, 1),
    ],
    ids=["common clicks", "counts", "rare clicks on untried actions", "rare clicks on favoured ones"],
)
def test_intervals_cover_the_truth(rates, rows, trials):
    covered, _ = coverage(uniform_from_skewed(rates, rows, trials), trials * rates.mean(), (0, trials))
    assert covered.min() >= 0.93


def test_intervals_cover_the_truth_with_rare_clicks_and_real_weights(shared):
    real = 1 / 34 / pl.read_csv(shared("open-bandit/bts-men.csv.gz"))["propensity_score"].to_numpy()
    real /= real.mean()

    def draw_log(rng):
        guess = np.full(10_000, 0.007)
        return rng.choice(real, 10_000), (rng.random(10_000) < 0.0046).astype(float), guess, guess

    assert coverage(draw_log, 0.0046)[0].min() >= 0.93


@pytest.mark.parametrize("trials", [1, 10])
def test_with_ample_data_they_are_no_wider_than_is_needed(trials):
    rates = np.full(5, 0.3)
    covered, width = coverage(uniform_from_skewed(rates, 4000, trials, skew=0.0), trials * 0.3, (0, trials), logs=300)
    assert covered.min() >= 0.92
    assert width == pytest.approx(2 * 1.96 * np.sqrt(trials * 0.21 / 4000), rel=0.03)


def test_values_follow_their_definitions():
    weights, rewards = np.array([2.0, 0.5, 0, 1]), np.array([1.0, 0, 1, 1])
    assert estimators.ips(weights, rewards, (0, 1)).value == 3 / 4
    assert estimators.snips(weights, rewards, (0, 1)).value == pytest.approx(3 / 3.5)
    assert (
        estimators.doubly_robust(weights, rewards, np.full(4, 0.5), np.full(4, 0.25), (0, 1)).value == 0.25 + 1.25 / 4
    )
    assert estimators.effective_sample_size(weights) == 3.5**2 / 5.25


def test_a_log_with_no_click_does_not_claim_certainty():
    assert estimators.ips(np.ones(1000), np.zeros(1000), (0, 1)).high == pytest.approx(0.0038, abs=1e-4)
