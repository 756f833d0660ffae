import numpy as np
import pytest

from bidwright import BidwrightError
from bidwright.envs import ShopEnv, ShopVectorEnv


@pytest.mark.parametrize("pick", [np.argmax, np.argmin], ids=["best", "worst"])
def test_rewards_and_regret_follow_the_reference_shops_click_rates(pick):
    env, rates = ShopEnv(shop_seed=4), np.random.default_rng(4).random((10, 10))
    (state, _), states, rewards, truncated = env.reset(seed=1), [], [], False
    while not truncated:
        states.append(state)
        state, reward, terminated, truncated, info = env.step(pick(rates[state]))
        rewards.append(reward)
    expected = 10 * rates[states, pick(rates[states], axis=1)]
    assert (len(rewards), terminated) == (3000, False)
    assert np.mean(rewards) == pytest.approx(expected.mean(), abs=0.06)
    assert info["regret"] == pytest.approx(10 * rates[states].max(axis=1).mean() - expected.mean(), abs=1e-9)


@pytest.mark.parametrize("options", [{"steps": 0}, {"states": 2.5}, {"num_envs": 0}, {"num_envs": 50_000}], ids=str)
def test_a_bad_size_is_named(options):
    with pytest.raises(BidwrightError, match=next(iter(options))):
        ShopVectorEnv(**options)
