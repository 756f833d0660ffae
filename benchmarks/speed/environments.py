"""The Gymnasium environments, against Gymnasium's lightest one and against its own way to run many."""

from collections.abc import Iterator

import gymnasium

from benchmarks.speed.timing import Comparison, seconds

BIDDING, SHOP = "bidwright.envs:bidwright/Bidding-v0", "bidwright.envs:bidwright/Shop-v0"
LANES = 64


def single_rate(env: gymnasium.Env, steps: int = 9000) -> float:
    """With `make`'s wrappers, random actions and the resets."""
    env.action_space.seed(0)
    actions = [env.action_space.sample() for _ in range(steps)]

    def play() -> None:
        env.reset(seed=0)
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()

    return steps / seconds(play, repeats=5)


def vector_rate(envs: gymnasium.vector.VectorEnv, steps: int) -> float:
    envs.action_space.seed(0)
    actions = [envs.action_space.sample() for _ in range(steps)]

    def play() -> None:
        envs.reset(seed=0)
        for action in actions:
            envs.step(action)

    return steps * envs.num_envs / seconds(play, repeats=3)


def comparisons() -> Iterator[Comparison]:
    cart_pole = single_rate(gymnasium.make("CartPole-v1"))
    for work, name, options in (
        ("Bidding environment, 50,000 auctions a day", BIDDING, {}),
        ("The same, with a continuous action", BIDDING, {"continuous": True}),
        ("Shop environment", SHOP, {}),
    ):
        yield Comparison(work, single_rate(gymnasium.make(name, **options)), "CartPole", cart_pole, "steps/s")
    for kind, name, steps in (("bidding", BIDDING, 479), ("shop", SHOP, 3000)):
        ours, theirs = (vector_rate(gymnasium.make_vec(name, LANES, mode), steps) for mode in (None, "sync"))
        yield Comparison(f"{LANES} {kind} environments", ours, "SyncVectorEnv of ours", theirs, "steps/s")
