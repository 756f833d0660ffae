import jax
import jax.numpy as jnp
import numpy as np
import pytest

from bidwright.learning import dqn, replay_buffer
from bidwright.learning.mlp import forward
from bidwright.learning.replay_buffer import Transitions
from bidwright.learning.settings import DQNSettings
from tests.learning.textbook import textbook_mdp


def test_it_learns_the_textbook_examples_optimal_policy():
    mdp, rng, runs = textbook_mdp(), np.random.default_rng(0), 16
    settings = DQNSettings(discount=mdp.discount)
    reach, rewards, terminal = map(jnp.asarray, (mdp.transitions.cumsum(axis=-1), mdp.rewards, mdp.terminal))
    one_hot = jnp.eye(5)

    def step(carry, luck):
        agent, states = carry
        explore, move, restart, batch = jnp.split(luck, [runs, 2 * runs, 3 * runs])
        actions = dqn.act(agent, one_hot[states], explore, settings)
        after = (move[:, None] < reach[states, actions]).argmax(axis=1)
        seen = Transitions(one_hot[states], actions, rewards[states, actions], one_hot[after], terminal[after])
        return (
            dqn.learn(agent, seen, batch, settings),
            jnp.where(terminal[after], (4 * restart).astype(int), after),
        ), 0

    start = dqn.new_agent(5, 2, settings, rng), jnp.zeros(runs, int)
    (agent, _), _ = jax.lax.scan(step, start, rng.random((3000, 3 * runs + settings.batch_size), np.float32))
    q = np.asarray(forward(agent.q.network, one_hot[:4]))
    assert q.argmax(axis=1).tolist() == [1, 1, 0, 0]
    assert q.max(axis=1) == pytest.approx([-0.25, -0.5, 3, 10], abs=0.2)


def transitions(numbers):
    column = np.array(numbers, np.float32)
    return Transitions(column[:, None], column % 2, 10 * column, column[:, None] + 1, column == 4)


def test_the_target_network_is_copied_on_schedule_and_only_then():
    settings = DQNSettings(hidden=(4,), target_period=3, buffer_size=8)
    agent, learn = dqn.new_agent(1, 2, settings, np.random.default_rng(0)), jax.jit(dqn.learn, static_argnums=3)
    expected = agent.target
    for step in range(1, 8):
        agent = learn(agent, transitions([1, 2]), np.array([0.1, 0.9]), settings)
        expected = agent.q.network if step % 3 == 0 else expected
        assert np.array_equal(agent.target[-1][0], expected[-1][0])
        assert np.array_equal(agent.target[-1][0], agent.q.network[-1][0]) == (step % 3 == 0)


def test_the_buffer_gives_back_only_the_latest_transitions_whole():
    luck = np.linspace(0, 0.999, 50)
    buffer = replay_buffer.add(replay_buffer.empty_buffer(4, 1), transitions([1, 2, 3]))
    assert set(replay_buffer.sample(buffer, luck).state[:, 0].tolist()) == {1, 2, 3}
    batch = replay_buffer.sample(replay_buffer.add(buffer, transitions([4, 5, 6])), luck)
    assert set(batch.state[:, 0].tolist()) == {3, 4, 5, 6}
    assert all(np.array_equal(*pair) for pair in zip(batch, transitions(batch.state[:, 0]), strict=True))


@pytest.mark.parametrize(("adaptive", "epsilon"), [(True, 0.5), (False, 0.05)])
def test_a_trained_agent_explores_more_where_q_has_two_peaks(adaptive, epsilon):
    settings = DQNSettings(hidden=(), adaptive_epsilon=adaptive)
    agent = dqn.new_agent(1, 3, settings, np.random.default_rng(0))
    two_peaks = [(np.zeros((1, 3)), np.array([2.0, 0, 1]))]
    agent = agent._replace(q=agent.q._replace(network=two_peaks), step=np.int32(10**6))
    actions = dqn.act(agent, np.zeros((3000, 1)), np.arange(3000) / 3000, settings)
    assert np.mean(actions != 0) == pytest.approx(epsilon * 2 / 3, abs=0.001)
