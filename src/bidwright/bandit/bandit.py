"""The bandit that users hold."""

import copy
import time
from collections.abc import Callable, Iterable, Mapping
from numbers import Integral
from typing import Any, Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from bidwright.bandit import journal
from bidwright.bandit.actions import Action, ActionFeatures, ActionSet, Columns
from bidwright.bandit.contexts import BlindEncoder, Context, Encoder, Features, Numbers, context_rows
from bidwright.bandit.decisions import Decision, Decisions, decision_ids
from bidwright.bandit.logged import LoggedDecisions, read_decisions
from bidwright.bandit.patience import REMEMBERED, Patience
from bidwright.bandit.policies.base import Setup
from bidwright.bandit.policies.catalogue import CONTEXT_FREE, new_policy
from bidwright.bandit.policies.choice import explored
from bidwright.bandit.policies.recipes import NeuralRecipe
from bidwright.bandit.provenance import Provenance
from bidwright.bandit.settings import DEFAULT_EXPLORE, Settings
from bidwright.bandit.waiting import RETIRED, Closed, Waiting
from bidwright.errors import DataError, SettingsError
from bidwright.files.atomic import StrPath
from bidwright.files.models import Arrays, damaged, part_of, read_model, require, write_model
from bidwright.files.sources import TableSource

Actions = Iterable[Action] | Mapping[Action, Mapping[str, Any]]
Allowed = Iterable[Action] | None
KIND = "bandit"


class _Saved(msgspec.Struct):
    settings: Settings
    actions: ActionSet
    categories: list[str]
    numbers: list[str]
    array_size: int
    next_id: int
    provenance: Provenance


class Bandit:
    """Chooses an action for a context, and learns from that action's reward. Use one from one thread at a time.

    Args:
        actions: Names, as text or whole numbers; or a dict from names to dicts of features.
        policy: "auto", or one of the baselines in the docs.
        reward_range: The lowest and highest reward.
        explore: The share of choices made uniformly, which keeps logs fit for evaluation.
        seed: Makes the choices repeatable.
        window: Seconds that a reward may take. After that it counts as 0.
        half_life: Forget, so that a reward counts half after so many later ones.
        recipe: The settings of a neural policy.
        log: A file to append every decision and reward to.
        clock: Gives the time in seconds.
    """

    def __init__(
        self,
        actions: Actions,
        policy: str = "auto",
        reward_range: tuple[float, float] = (0, 1),
        explore: float = DEFAULT_EXPLORE,
        seed: int | None = None,
        *,
        window: float = 3600,
        half_life: float | None = None,
        recipe: NeuralRecipe | None = None,
        log: StrPath | None = None,
        clock: Callable[[], float] = time.time,
    ) -> None:
        settings = Settings.checked(policy, reward_range, explore, seed, window, half_life, recipe)
        self._begin(settings, ActionSet().with_added(actions), clock)
        self._open_journal(log)

    def _begin(self, settings: Settings, actions: ActionSet, clock: Callable[[], float]) -> None:
        self.settings, self._clock, self._window = settings, clock, settings.window
        self._provenance = Provenance()
        self._low, self._high = settings.reward_range
        setup = Setup(settings.reward_range, settings.explore, settings.half_life, settings.seed)
        self._policy = new_policy(settings.policy, setup, settings.recipe)
        self._encoder = BlindEncoder() if settings.policy == CONTEXT_FREE else Encoder()
        self._waiting, self._patience, self._next_id = Waiting(), Patience(settings.window), 0
        self._journal: journal.Journal | None = None
        self._offer(actions)

    @property
    def actions(self) -> list[Action]:
        return list(self._actions.columns)

    @property
    def action_features(self) -> dict[Action, ActionFeatures]:
        return {action: dict(self._actions.features[column]) for action, column in self._actions.columns.items()}

    @property
    def waiting(self) -> int:
        """How many decisions may still get a reward."""
        return len(self._waiting)

    @property
    def decisions_made(self) -> int:
        """Which is also the next decision's id."""
        return self._next_id

    def choose(self, context: Context = None, allowed: Allowed = None) -> Decision:
        """Choose among `allowed`, or among all. In a dict, strings are categories and numbers are numbers."""
        columns = self._all if allowed is None else self._actions.allowed_columns(allowed)
        features, waiting, now = self._encoder.encode(context), self._waiting, self._clock()
        if now >= waiting.next_deadline:
            self.expire()
        column, probability = self._policy.choose(features, columns)
        decision, deadline = Decision(self._names[column], probability, self._next_id), now + self._window
        self._next_id += 1
        waiting.singles[decision.id] = features, column, deadline
        if deadline < waiting.next_deadline:
            waiting.next_deadline = deadline
        if self._journal:
            self._write_choices([decision], [context], None if allowed is None else columns, now)
        return decision

    def learn(self, decision: Decision | int, reward: float) -> bool:
        """Learn a decision's reward, given the decision or its id. False if it had one already, or came too late."""
        key = decision.id if isinstance(decision, Decision) else decision
        try:
            entry = self._waiting.singles.get(key) if self._low <= reward <= self._high else None
            share = (float(reward) - self._low) / (self._high - self._low)
        except (TypeError, ValueError):
            entry = None
        if not entry or self._journal or (now := self._clock()) >= self._waiting.next_deadline:
            return self.learn_batch([decision], [reward]) == 1  # which has all the checks and the rarer work
        del self._waiting.singles[key]
        features, column, deadline = entry
        self._patience.time_left.append(deadline - now)
        is_awaited = deadline > self._patience.given_up_to
        if column != RETIRED and (is_awaited or reward != self.settings.no_reward):
            self._policy.learn(features, column, share, is_awaited)
        return True

    def choose_batch(self, contexts: Any, allowed: Allowed = None) -> Decisions:
        """Choose for each row of a table or 2-D array, or each item of a list."""
        columns = self._all if allowed is None else self._actions.allowed_columns(allowed)
        features, now = self._encoder.encode_many(contexts), self._clock()
        self.expire()
        chosen, probabilities = self._policy.choose_many(features, columns)
        decisions = Decisions(self._name_array[chosen], probabilities, self._next_id + np.arange(len(chosen)))
        if len(chosen):
            self._waiting.add_batch(self._next_id, features, chosen, now + self._window)
        self._next_id += len(chosen)
        if self._journal:
            self._write_choices(decisions, context_rows(contexts), None if allowed is None else columns, now)
        return decisions

    def learn_batch(self, decisions: Decisions | Iterable[Decision | int], rewards: Iterable[float]) -> int:
        """Learn a reward for each decision or id. Gives how many counted. If any is faulty, none is learned."""
        ids, amounts = decision_ids(decisions, self._next_id), self.settings.checked_rewards(rewards)
        if len(ids) != len(amounts):
            raise DataError(f"There are {len(ids)} decisions and {len(amounts)} rewards. Give one reward for each.")
        self.expire()
        counted = 0
        for places, closed in self._waiting.close(ids):
            self._patience.time_left.extend((closed.deadlines[-REMEMBERED:] - self._clock()).tolist())
            counted += self._settle(closed, amounts[places])
        return counted

    def expire(self) -> int:
        """Count the decisions whose window has ended as rewards of 0. Choosing and learning do this by themselves."""
        if (now := self._clock()) < self._waiting.next_deadline:
            return 0
        waiting, patience, nothing = self._waiting, self._patience, self.settings.no_reward
        expired = sum(self._settle(closed, np.full(len(closed.ids), nothing)) for closed in waiting.close_overdue(now))
        for silent in waiting.with_deadlines(*patience.look(now)) if now >= patience.next_look else ():
            self._teach_some(silent, silent.columns != RETIRED, np.full(len(silent.ids), nothing), True)
        waiting.next_deadline = min(waiting.next_deadline, patience.next_look)
        return expired

    def scores(self, context: Context = None, allowed: Allowed = None) -> dict[Action, float]:
        """Each action's expected reward."""
        rewards, _, actions = self.assess([context], allowed)
        return dict(zip(actions, rewards[0].tolist(), strict=True))

    def probabilities(self, context: Context = None, allowed: Allowed = None) -> dict[Action, float]:
        """The chance that `choose` would now give each action."""
        _, chances, actions = self.assess([context], allowed)
        return dict(zip(actions, chances[0].tolist(), strict=True))

    def top(self, context: Context = None, k: int = 3, allowed: Allowed = None) -> list[Action]:
        """The k actions with the highest expected reward, best first. This is no decision, and doesn't explore."""
        if not (isinstance(k, Integral) and k >= 1):
            raise SettingsError(f"k is {k!r}. Give a whole number above 0.")
        scores = self.scores(context, allowed)
        return sorted(scores, key=scores.__getitem__, reverse=True)[:k]

    def assess(self, contexts: Any, allowed: Allowed = None) -> tuple[Numbers, Numbers, list[Action]]:
        """Expected rewards and chances for a batch, each as [context, action], and the actions in that order."""
        columns = self._all if allowed is None else self._actions.allowed_columns(allowed)
        means, chances = self._policy.assess_many(self._encoder.encode_many(contexts), columns)
        return (
            self._low + (self._high - self._low) * means.clip(0, 1),
            explored(chances, len(columns), self.settings.explore),
            [self._names[column] for column in columns],
        )

    def add_actions(self, actions: Actions) -> None:
        before = self._actions
        self._offer(before.with_added(actions))
        for column in self._actions.rescaled_since(before):
            self._policy.forget(column)

    def retire_action(self, action: Action) -> None:
        """Stop offering an action, and forget it. What its features taught stays, and late rewards are accepted."""
        own_column = self._actions.column_of(action)
        if len(self._actions.columns) == 1:
            raise DataError(f"{action!r} is the last action. Add another before you retire it.")
        self._waiting.retire(own_column)
        for column in self._actions.retire(action):
            self._policy.forget(column)
        self._offer(self._actions)

    def warm_start(self, log: LoggedDecisions | TableSource) -> None:
        """Learn from past decisions: what `read_decisions` gives, or what it takes."""
        log = log if isinstance(log, LoggedDecisions) else read_decisions(log)
        by_text = {str(action): action for action in self._actions.columns}
        used = np.bincount(log.chosen, minlength=len(log.actions))
        columns = [
            self._actions.column_of(by_text.get(str(name), name)) if count else 0
            for name, count in zip(log.actions, used, strict=True)
        ]
        rewards = self.settings.checked_rewards(log.rewards, log.name)
        self._teach(self._encoder.encode_many(log.contexts), np.array(columns, np.int32)[log.chosen], rewards, False)
        self._provenance.note(log)

    def has_seen(self, log: LoggedDecisions) -> bool:
        """Whether it wrote some of this log, or was trained on some of it."""
        return self._provenance.has_seen(log, self._next_id)

    def save(self, path: StrPath) -> None:
        """Write all that is needed to resume exactly, waiting decisions included, to one file, atomically."""
        write_model(path, KIND, *self._state())

    @classmethod
    def load(cls, path: StrPath, *, log: StrPath | None = None, clock: Callable[[], float] = time.time) -> Self:
        saved, arrays = read_model(path, KIND, _Saved)
        try:
            saved.settings.check()
            saved.actions.check()
            require(ids=0 <= saved.next_id < 2**62)
            bandit = cls._restored(saved, arrays, clock)
            bandit._waiting.check(saved.actions.used, len(saved.categories), max(len(saved.numbers), saved.array_size))
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
            raise damaged(path, f"the bandit can't be restored from it: {error!r}") from error
        bandit._open_journal(log)
        return bandit

    def __reduce__(self) -> tuple[Any, ...]:
        """A deep copy, or a bandit sent to another process, resumes exactly, but writes no log."""
        return self._restored, (*copy.deepcopy(self._state()), self._clock)

    def _state(self) -> tuple[_Saved, Arrays]:
        names = *self.feature_names, self._encoder.array_size
        parts = {"policy": self._policy.learned(), "waiting": self._waiting.saved(), "patience": self._patience.saved()}
        arrays = {f"{part}/{name}": array for part, arrays in parts.items() for name, array in arrays.items()}
        arrays["dice"] = self._policy.dice
        return _Saved(self.settings, self._actions, *names, self._next_id, self._provenance), arrays

    @classmethod
    def _restored(cls, saved: _Saved, arrays: Arrays, clock: Callable[[], float]) -> Self:
        bandit = cls.__new__(cls)
        bandit._begin(saved.settings, saved.actions, clock)
        bandit._policy.restore(part_of(arrays, "policy/"))
        bandit._waiting.restore(part_of(arrays, "waiting/"))
        bandit._patience.restore(part_of(arrays, "patience/"))
        bandit._policy.dice[:] = arrays["dice"]
        bandit._encoder = type(bandit._encoder)(saved.categories, saved.numbers, saved.array_size)
        bandit._next_id, bandit._provenance = saved.next_id, saved.provenance
        return bandit

    @property
    def feature_names(self) -> tuple[list[str], list[str]]:
        """Those that it has seen as categories, and as numbers."""
        return list(self._encoder.categories), list(self._encoder.numbers)

    def _offer(self, actions: ActionSet) -> None:
        if not actions.columns:
            raise DataError("There are no actions to choose from. Give at least one.")
        self._policy.set_actions(actions.effects())
        self._actions, self._all = actions, actions.allowed_columns(actions.columns)
        self._names = actions.names
        whole_numbers = all(isinstance(action, int) and abs(action) < 2**63 for action in actions.columns)
        self._name_array = np.zeros(actions.used, np.int64 if whole_numbers else object)
        self._name_array[list(self._names)] = list(self._names.values())
        if self._journal:
            self._journal.offer(self.action_features)

    def _settle(self, closed: Closed, rewards: Numbers) -> int:
        on_offer, awaited = closed.columns != RETIRED, closed.deadlines > self._patience.given_up_to
        self._teach_some(closed, on_offer & awaited, rewards, True)
        if not awaited.all():
            self._teach_some(closed, on_offer & ~awaited & (rewards != self.settings.no_reward), rewards, False)
        if self._journal:
            now = self._clock()
            self._journal.write(
                journal.Reward(key, now, reward)
                for key, reward in zip(closed.ids.tolist(), rewards.tolist(), strict=True)
            )
        return len(rewards)

    def _teach_some(self, closed: Closed, wanted: NDArray[np.bool_], rewards: Numbers, awaited: bool) -> None:
        if wanted.any():
            self._teach(closed.features.rows(wanted), closed.columns[wanted], rewards[wanted], awaited)

    def _teach(self, features: Features, columns: Columns, rewards: Numbers, awaited: bool) -> None:
        self._policy.learn_many(features, columns, (rewards - self._low) / (self._high - self._low), awaited)

    def _open_journal(self, path: StrPath | None) -> None:
        if path is not None:
            self._journal = journal.Journal(path, self._provenance.named(), self.settings.reward_range)
            self._journal.offer(self.action_features)

    def _write_choices(
        self, decisions: Iterable[Decision], contexts: Iterable[Any], allowed: Columns | None, now: float
    ) -> None:
        assert self._journal
        names = None if allowed is None else [self._names[column] for column in allowed]
        contexts = (
            context if context is None or isinstance(context, Mapping) else np.asarray(context, float)
            for context in contexts
        )
        self._journal.write(
            journal.Choice(decision.id, now, now + self._window, context, decision.action, decision.probability, names)
            for decision, context in zip(decisions, contexts, strict=True)
        )
