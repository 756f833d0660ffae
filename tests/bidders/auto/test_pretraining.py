import subprocess
import sys

import jax
import numpy as np
import pytest

import bidwright
from bidwright.bidders.auto.bidder import WEIGHTS_KIND, shipped_network
from bidwright.bidders.auto.policy import INPUTS
from bidwright.bidders.auto.pretraining.markets import Day, campaign_examples, draw_episode
from bidwright.bidders.auto.pretraining.rollout import DECISIONS, play, response
from bidwright.files.models import read_model
from bidwright.market.optimum import hindsight_optimum


@pytest.mark.parametrize("seed", range(4))
def test_the_closed_form_response_matches_drawn_auctions(seed):
    rng = np.random.default_rng(seed)
    _, day, mixture, _ = next(campaign_examples(rng))
    day = day._replace(auctions=np.round(day.auctions * 400_000 / day.auctions.sum()))
    episode = draw_episode(rng, day, mixture)
    lambda_ = np.quantile(episode.value / episode.price, 0.7)
    won = episode.value / lambda_ >= episode.price
    expected = [float(each @ day.auctions) for each in response(mixture, day, np.log(lambda_))]
    assert expected == pytest.approx([episode.price @ won, episode.value @ won, episode.price**2 @ won], rel=0.06)


def test_the_differentiable_episode_scores_the_policy_as_the_exact_replay_does():
    rng, gaps, play_once = np.random.default_rng(0), [], jax.jit(play)
    while len(gaps) < 25:
        example = next(campaign_examples(rng))
        if not example.whole_slots:
            continue
        periods = int(example.outlook.periods)
        episode = draw_episode(rng, Day(*(column[:periods] for column in example.day)), example.mixture)
        terms, bidder = bidwright.Terms(episode.total_cost / 8), bidwright.Auto()

        def start(opening, bidder=bidder, outlook=example.outlook):
            bidwright.Auto.start(bidder, opening)
            bidder._outlook, bidder._probe = outlook, None

        bidder.start = start
        exact = bidwright.replay(bidder, episode, bidwright.Opening.of(episode, terms, 1.0)).value
        smooth = play_once(shipped_network(), example, terms.budget, np.zeros((DECISIONS, 2)))
        gaps.append(exact / hindsight_optimum(episode, terms).value - smooth.ratio)
    assert np.median(np.abs(gaps)) < 0.02


def test_the_command_makes_weights_that_fit_the_policy(tmp_path):
    options = ["--campaigns=3", "--updates=2", f"--output={tmp_path / 'weights'}"]
    subprocess.run([sys.executable, "-m", "bidwright.bidders.auto.pretraining", *options], check=True)
    recipe, arrays = read_model(tmp_path / "weights", WEIGHTS_KIND, dict)
    assert recipe == {"campaigns": 3, "updates": 2, "seed": 0}
    assert arrays["weights_0"].shape[0] == INPUTS
    assert all(np.isfinite(array).all() for array in arrays.values())
    assert arrays["biases_0"].any()  # they start at 0
