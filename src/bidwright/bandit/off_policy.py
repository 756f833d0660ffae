"""Training a bandit on a log, and evaluating a policy on one."""

import copy
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from bidwright.bandit import estimators
from bidwright.bandit.bandit import Bandit
from bidwright.bandit.contexts import Numbers
from bidwright.bandit.estimators import Estimate
from bidwright.bandit.logged import LoggedDecisions
from bidwright.errors import DataError, ModelError, SettingsError

FOLDS = 3
ENTRIES_AT_ONCE = 2**21  # of decisions x actions
LEAST_EFFECTIVE_SIZE, LEAST_EFFECTIVE_EVENTS = 100, 5


@dataclass(frozen=True)
class Evaluation:
    estimates: dict[str, Estimate]
    """By "ips", "snips" and "dr", with 95% intervals."""
    effective_sample_size: float
    decisions: int
    logged_value: float
    """The mean reward of the policy that made the log."""
    warnings: Sequence[str]
    """Why the log can't support a firm answer. Empty if it can."""
    notes: Sequence[str]

    def to_json(self) -> str:
        estimates = {name: estimate._asdict() for name, estimate in self.estimates.items()}
        return msgspec.json.encode(vars(self) | {"estimates": estimates, "supported": not self.warnings}).decode()


def train(log: LoggedDecisions, policy: str = "auto", **settings: Any) -> Bandit:
    """A new bandit over the log's actions, which has learned from it. The settings are `Bandit`'s."""
    bandit = Bandit(
        {action: log.action_features.get(action, {}) for action in log.actions},
        policy,
        **{"reward_range": _reward_range(log), **settings},
    )
    bandit.warm_start(log)
    on_offer = set(log.last_on_offer or log.actions)
    for action in log.actions:
        if action not in on_offer:
            bandit.retire_action(action)
    return bandit


def evaluate(log: LoggedDecisions, bandit: Bandit | None = None, *, actions: int | None = None) -> Evaluation:
    """Estimate the mean reward of a bandit that learns no more, or with none, of uniform choice.

    `actions` is how many the uniform policy chooses among, where the log may not show them all.
    """
    if log.probabilities is None:
        raise DataError(
            f"{log.name} has no column 'probability'. Evaluation needs the chance that each logged action had: "
            "name its column with --probability-column, or log with a Bandit."
        )
    if actions is not None and (bandit or log.offers or actions < len(log.actions)):
        raise SettingsError(
            f"--actions is {actions}. It is for uniform choice on a table, and at least the {len(log.actions)} logged."
        )
    notes, reward_range = list(log.notes), _reward_range(log)
    present = set(log.feature_names)
    if bandit and (lacking := [name for names in bandit.feature_names for name in names if name not in present]):
        notes.append(f"The log lacks features that the model has learned from: {', '.join(lacking[:8])}.")
    if relearn := bandit is not None and bandit.has_seen(log):
        notes.append("The model has learned from this log, so each third was judged by a new one, trained on the rest.")

    names = list(dict.fromkeys(map(str, [*log.actions, *(bandit.actions if bandit else ())])))
    chances, predicted, expected = np.zeros((3, len(log)))

    def judge(fold: int) -> None:
        """Cross-fitting: no decision is judged by a model that has seen its reward."""
        held_out = np.arange(len(log)) % FOLDS == fold
        rest = log.part(np.flatnonzero(~held_out))
        target = _trained_like(bandit, rest) if bandit and relearn else copy.deepcopy(bandit)
        reward_model = Bandit(names, reward_range=reward_range, seed=0)
        reward_model.warm_start(rest)
        for rows, offered in _batches(log, held_out, len(names)):
            contexts = log.contexts_of(rows)
            rewards, policy = reward_model.assess(contexts)[0], _policy(target, contexts, offered, names, len(rows))
            logged = np.arange(len(rows)), log.chosen[rows]
            chances[rows], predicted[rows], expected[rows] = policy[logged], rewards[logged], (policy * rewards).sum(1)

    with ThreadPoolExecutor(FOLDS) as threads:  # the policies' compiled code runs without the interpreter's lock
        list(threads.map(judge, range(FOLDS)))
    weights = chances / log.probabilities * (len(log.actions) / actions if actions else 1)
    estimates = {
        "ips": estimators.ips(weights, log.rewards, reward_range),
        "snips": estimators.snips(weights, log.rewards, reward_range),
        "dr": estimators.doubly_robust(weights, log.rewards, predicted, expected, reward_range),
    }
    size = estimators.effective_sample_size(weights)
    return Evaluation(estimates, size, len(log), float(log.rewards.mean()), list(_doubts(weights, log.rewards)), notes)


def _reward_range(log: LoggedDecisions) -> tuple[float, float]:
    low, high = log.reward_range or (0.0, 1.0)
    return min(float(log.rewards.min()), low), max(float(log.rewards.max()), high)


def _trained_like(bandit: Bandit, log: LoggedDecisions) -> Bandit:
    """A new bandit with the same settings and actions. The log's other actions teach it too, and are then retired."""
    settings, own = msgspec.structs.asdict(bandit.settings), set(map(str, bandit.actions))
    others = [action for action in log.actions if str(action) not in own]
    twin = Bandit(bandit.action_features | {action: {} for action in others}, **settings)
    twin.warm_start(log)
    for action in others:
        twin.retire_action(action)
    return twin


def _batches(
    log: LoggedDecisions, wanted: NDArray[np.bool_], actions: int
) -> Iterator[tuple[NDArray[np.intp], set[str] | None]]:
    """The wanted rows, in runs that had the same actions on offer and that fit in memory."""
    rows = np.flatnonzero(wanted)
    rows = rows[np.argsort(log.offer[rows], kind="stable")]
    for run in np.split(rows, np.flatnonzero(np.diff(log.offer[rows])) + 1) if len(rows) else ():
        offered = None if log.offers is None else set(map(str, log.offers[log.offer[run[0]]]))
        for batch in np.array_split(run, -(-len(run) * actions // ENTRIES_AT_ONCE)):
            yield batch, offered


def _policy(bandit: Bandit | None, contexts: Any, offered: set[str] | None, names: list[str], rows: int) -> Numbers:
    """The chances of the policy under evaluation, as [decision, place in `names`]."""
    if bandit is None:
        is_offered = np.array([offered is None or name in offered for name in names])
        return np.broadcast_to(is_offered / is_offered.sum(), (rows, len(names)))
    if not (allowed := [action for action in bandit.actions if offered is None or str(action) in offered]):
        raise ModelError(
            f"The model has none of the actions that the log had on offer, such as {min(offered or '')!r}."
        )
    _, chances, order = bandit.assess(contexts, allowed)
    policy, places = np.zeros((rows, len(names))), {name: place for place, name in enumerate(names)}
    policy[:, [places[str(action)] for action in order]] = chances
    return policy


def _doubts(weights: Numbers, rewards: Numbers) -> Iterator[str]:
    size = estimators.effective_sample_size(weights)
    if (unseen := estimators.weight_shortfall(weights)) > 0:
        yield (
            f"About {unseen:.0%} of this policy's choices are ones that the log never tried, so nothing is known of "
            "them. Log with more exploration."
        )
    elif unseen < 0:
        yield (
            f"The weights average {weights.mean():.2f}, where 1 is due. The logged probabilities are wrong, or the log "
            "doesn't show all the actions: give --actions."
        )
    if size < LEAST_EFFECTIVE_SIZE:
        yield f"The log is worth only {size:.0f} decisions of this policy. Log for longer, or with more exploration."
    elif (events := size * np.mean(rewards != np.median(rewards))) < LEAST_EFFECTIVE_EVENTS:
        yield (
            f"Rewards are so rare that the log is worth only about {events:.1f} of them for this policy. "
            "Go by the interval, not the value, or log for longer."
        )
