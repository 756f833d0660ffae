"""Choosing and learning from Python, beside Vowpal Wabbit, MABWiser and gittins."""

import sys
from collections.abc import Iterator
from functools import partial

import gittins
import numpy as np
import polars as pl
from mabwiser.mab import MAB, LearningPolicy
from vowpalwabbit import Workspace

from benchmarks.speed.process import peak_mebibytes
from benchmarks.speed.timing import Comparison, seconds
from bidwright.bandit import Bandit
from tests.bandit import tasks

RATE = "decisions/s"

# Each player takes a task's contexts as dicts and as arrays, and rewards[t][a] from 0 to 1. It gives a function that
# plays them all, so that what a peer needs made of the contexts is not timed.


def bidwright(dicts, arrays, rewards):
    def play():
        bandit = Bandit(range(len(rewards[0])), seed=0)
        for context, row in zip(dicts, rewards, strict=True):
            decision = bandit.choose(context)
            bandit.learn(decision, row[decision.action])

    return play


def vowpal_wabbit(dicts, arrays, rewards):
    def word(name, item):
        return f"{name}={item}" if isinstance(item, str) else f"{name}:{item}"

    shared = ["shared |s " + " ".join(word(*pair) for pair in context.items()) for context in dicts]
    actions, draws = [f"|a {action}" for action in range(len(rewards[0]))], np.random.default_rng(0).random(len(dicts))

    def play():
        learner = Workspace("--cb_explore_adf --squarecb -q sa --quiet")
        for line, row, luck in zip(shared, rewards, draws.tolist(), strict=True):
            example = [line, *actions]
            for action, chance in enumerate(learner.predict(example)):  # noqa: B007
                if (luck := luck - chance) < 0:
                    break
            example[action + 1] = f"0:{-row[action]}:{chance} {actions[action]}"
            learner.learn(example)

    return play


def mabwiser(dicts, arrays, rewards):
    def play():
        learner = MAB(list(range(len(rewards[0]))), LearningPolicy.LinUCB())
        learner.fit([0], [rewards[0][0]], arrays[:1])
        for context, row in zip(arrays[:, None], rewards, strict=True):
            action = learner.predict(context)
            learner.partial_fit([action], [row[action]], context)

    return play


def gittins_engine(dicts, arrays, rewards):
    candidates = [(str(action), {}) for action in range(len(rewards[0]))]

    def play():
        state = gittins.create(bits=12, horizon=3600.0)
        for context, row in zip(dicts, rewards, strict=True):
            record = gittins.decide(state, context, candidates, 0.0, "benchmark")
            gittins.learn(state, record.decision_id, row[record.chosen], 0.0)

    return play


def crowd(steps=30_000):
    """1,000 states in ten segments, and 100 actions."""
    rng = np.random.default_rng(0)
    segments, states, rates = rng.integers(0, 10, 1000), rng.integers(0, 1000, steps), rng.random((10, 100))
    dicts = [{"state": str(state), "segment": str(segments[state])} for state in states]
    return dicts, None, [memoryview(row) for row in 1.0 * (rng.random((steps, 1)) < rates[segments[states]])]


def in_batches(contexts, rewards, size):
    bandit = Bandit(range(10), seed=0)
    for start in range(0, len(contexts), size):
        decisions = bandit.choose_batch(contexts[start : start + size])
        bandit.learn_batch(decisions, rewards[start + np.arange(len(decisions)), decisions.action])


def comparisons() -> Iterator[Comparison]:
    _, states, clicks = tasks.shop(1000)
    pixels, labels = tasks.digits(1000)
    shop = [{"state": str(state)} for state in states], np.eye(10)[states], (clicks / 10).tolist()
    lit = [{f"x{place}": shade for place, shade in enumerate(row) if shade} for row in pixels.tolist()]
    peers = {"Vowpal Wabbit": vowpal_wabbit, "MABWiser": mabwiser, "gittins": gittins_engine}

    def rate(player, task, repeats):
        return len(task[0]) / seconds(player(*task), repeats)

    digits = lit, pixels, np.eye(10)[labels].tolist()
    for name, task in (("Shop", shop), ("Digits", digits)):
        ours = rate(bidwright, task, 9)
        for peer, player in peers.items():
            theirs = rate(player, task, 1 if player is mabwiser else 5)
            yield Comparison(f"Choose and learn, one at a time, {name}", ours, peer, theirs, RATE)
    ours, theirs = rate(bidwright, (list(pixels), *digits[1:]), 9), rate(vowpal_wabbit, digits, 5)
    yield Comparison("The same, given arrays", ours, "Vowpal Wabbit", theirs, RATE)

    _, states, clicks = tasks.shop(1000, steps=1_000_000)
    batches = partial(in_batches, pl.DataFrame({"state": states}).cast(pl.String), clicks / 10, 10_000)
    work = "Choose and learn, data frames of 10,000, Shop"
    yield Comparison(
        work, len(states) / seconds(batches, 3), "gittins, one at a time", rate(gittins_engine, shop, 5), RATE
    )

    work, task = "One at a time, 1,000 states and 100 actions", crowd()
    yield Comparison(work, rate(bidwright, task, 3), "Vowpal Wabbit", rate(vowpal_wabbit, crowd(3000), 1), RATE)
    ours, theirs = (
        peak_mebibytes([sys.executable, "-c", f"from benchmarks.speed.bandit import *; task = crowd(); {work}"])
        for work in ("bidwright(*task)()", "")
    )
    yield Comparison("Its peak memory, with the task and the peers loaded", ours, "Loading those alone", theirs, "MiB")
