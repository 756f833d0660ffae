import pytest
from scipy import stats

from bidwright.evaluation.results import Results, Row

RATIOS = [0.5, 0.7, 0.55, 0.62, 0.4, 0.66]


def results(ratios, campaigns="a", errors=(None,)):
    return Results(
        [
            Row("flb", campaign, episode, error, 10, 100, 7, None, 9, 2 * (ratio or 0), 2 * bool(ratio), ratio)
            for campaign in campaigns
            for episode, ratio in enumerate(ratios)
            for error in errors
        ]
    )


def test_the_interval_is_students_over_episodes():
    expected = tuple(stats.ttest_1samp(RATIOS, 0).confidence_interval())
    assert results([*RATIOS, None]).interval("flb") == pytest.approx(expected)


def test_repeating_the_same_episodes_does_not_narrow_the_interval():
    assert results(RATIOS, "abc", (0.1, 0.2)).interval("flb") == pytest.approx(results(RATIOS).interval("flb"))


def test_a_few_episodes_get_no_interval():
    assert results(RATIOS[:4], campaigns="abcdef").interval("flb") is None


def test_totals_add_over_episodes_and_average_over_errors():
    (row,) = results([0.5, None, 0.7], errors=(0.1, 0.2)).summary().to_dicts()
    assert (row["ratio"], row["cost"], row["wins"], row["clicks"]) == (pytest.approx(0.6), 27, 21, None)
