import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env, data_equivalence

import bidwright.envs
from tests.markets import random_table

pytestmark = pytest.mark.filterwarnings("error")

BIDDING = {"id": "bidwright/Bidding-v0", "log": bidwright.read_log(random_table(campaigns=("a", "b")))}
KINDS = {
    "seven": BIDDING,
    "continuous": BIDDING | {"continuous": True},
    "shop": {"id": "bidwright/Shop-v0", "states": 3, "actions": 7, "steps": 6},
}
each_kind = pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)


@each_kind
def test_gymnasiums_checker_has_no_complaint(kind):
    check_env(gymnasium.make(**kind).unwrapped)


@each_kind
@pytest.mark.parametrize("seed", [5, [9, 2, 9]], ids=["one seed", "a seed each"])
def test_a_vector_environment_repeats_single_ones_through_autoresets_and_partial_resets(kind, seed):
    ours, singles = (gymnasium.make_vec(**kind, num_envs=3, vectorization_mode=mode) for mode in (None, "sync"))
    assert not isinstance(ours, gymnasium.vector.SyncVectorEnv)
    assert (ours.observation_space, ours.action_space) == (singles.observation_space, singles.action_space)
    assert ours.metadata["autoreset_mode"] == singles.metadata["autoreset_mode"]
    ours.action_space.seed(0)
    results, endings = [[envs.reset(seed=seed) for envs in (ours, singles)]], 0
    for step in range(60):
        actions = ours.action_space.sample()
        results.append([envs.step(actions) for envs in (ours, singles)])
        assert results[-1][0][0] in ours.observation_space
        ended = results[-1][0][2] | results[-1][0][3]
        endings += ended.sum()
        if step == 2 or (step > 30 and ended[1]):
            mask = np.array([False, True, False])
            results.append([envs.reset(options={"reset_mask": mask}) for envs in (ours, singles)])
    assert endings > 15
    assert [number for number, pair in enumerate(results) if not data_equivalence(*pair, exact=True)] == []


@each_kind
def test_gymnasiums_statistics_wrapper_works_on_a_vector_environment(kind):
    envs = gymnasium.wrappers.vector.RecordEpisodeStatistics(gymnasium.make_vec(**kind, num_envs=2))
    envs.reset(seed=0)
    total, info = 0, {}
    while "episode" not in info:
        _, rewards, _, _, info = envs.step(envs.action_space.sample())
        total += rewards
    assert info["episode"]["r"] == pytest.approx(total)


@each_kind
def test_a_step_outside_an_episode_asks_for_a_reset(kind):
    env, envs = gymnasium.make(**kind).unwrapped, gymnasium.make_vec(**kind, num_envs=2)
    for unstarted in (env, envs):
        with pytest.raises(ResetNeeded):
            unstarted.step(unstarted.action_space.sample())
    env.reset(seed=0)
    while not any(env.step(env.action_space.sample())[2:4]):
        pass
    with pytest.raises(ResetNeeded):
        env.step(env.action_space.sample())


@each_kind
def test_bad_actions_and_options_are_refused(kind):
    env, envs = gymnasium.make(**kind).unwrapped, gymnasium.make_vec(**kind, num_envs=2)
    env.reset(seed=0), envs.reset(seed=0)
    for action in [np.nan, "1", None, [0, 0], *([] if "continuous" in kind else [-1, 7, 0.5])]:
        with pytest.raises(bidwright.BidwrightError, match="The action"):
            env.step(action)
        with pytest.raises(bidwright.BidwrightError, match="The action"):
            envs.step([action, action])
    for either in (env, envs):
        with pytest.raises(bidwright.BidwrightError, match="no option 'day'"):
            either.reset(options={"day": 1})
    with pytest.raises(bidwright.BidwrightError, match="as many seeds"):
        envs.reset(seed=[1, 2, 3])


def test_the_module_form_of_an_id_needs_no_import_and_jax_is_not_loaded():
    code = "import gymnasium, sys; gymnasium.make('bidwright.envs:bidwright/Shop-v0'); sys.exit('jax' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
