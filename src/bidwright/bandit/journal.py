"""A bandit's own decision log: JSON Lines, with a line for each start, set of actions, decision and reward."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from bidwright.bandit.actions import Action, ActionFeatures
from bidwright.errors import DataError, OutputError
from bidwright.files.atomic import StrPath, check_output

FORMAT_VERSION = 1
OPENING = b'{"event":"start"'


class _Event(msgspec.Struct, tag_field="event", tag=str.lower, omit_defaults=True):
    pass


class Start(_Event):
    format_version: int
    bandit: str
    """Which bandit wrote the lines that follow. Ids are its own."""
    reward_range: tuple[float, float]


class Actions(_Event):
    actions: list[Action]
    features: list[ActionFeatures]


class Choice(_Event):
    id: int
    time: float
    deadline: float
    context: dict[str, Any] | list[float] | None
    action: Action
    probability: float
    allowed: list[Action] | None = None
    """None for all the actions."""


class Reward(_Event):
    id: int
    time: float
    reward: float


Event = Start | Actions | Choice | Reward


def _plain(item: Any) -> object:
    """Arrays, mappings and numbers of other libraries, as JSON takes them."""
    if isinstance(item, np.ndarray | np.generic):
        return item.tolist()
    return str(item) if isinstance(item, str) else dict(item) if isinstance(item, Mapping) else float(item)


_ENCODER, _DECODER = msgspec.json.Encoder(enc_hook=_plain), msgspec.json.Decoder(Event)


class Journal:
    """Each write goes to the system at once, so a process that is killed loses none."""

    def __init__(self, path: StrPath, bandit: str, reward_range: tuple[float, float]) -> None:
        check_output(path)
        self._path, torn = Path(path).absolute(), False
        if self._path.exists() and self._path.stat().st_size:
            if not is_journal(path):
                raise OutputError(f"{path} is not a decision log, and writing would spoil it. Choose another name.")
            with self._path.open("rb") as file:
                file.seek(-1, os.SEEK_END)
                torn = file.read() != b"\n"
        self._heading: list[Event] = [Start(FORMAT_VERSION, bandit, reward_range)]
        self._append(b"\n" * torn + _ENCODER.encode_lines(self._heading))

    def offer(self, features: Mapping[Action, ActionFeatures]) -> None:
        self._heading[1:] = [Actions(list(features), list(features.values()))]
        self.write(self._heading[1:])

    def write(self, events: Iterable[Event]) -> None:
        self._append(_ENCODER.encode_lines(events))

    def _append(self, lines: bytes) -> None:
        try:
            with self._path.open("ab") as file:
                was_rotated = not file.tell() and not lines.startswith(OPENING)
                file.write(_ENCODER.encode_lines(self._heading) + lines if was_rotated else lines)
        except OSError as error:
            raise OutputError(f"Can't write {self._path}: {error.strerror}. Check the free space.") from error


def is_journal(source: object) -> bool:
    if not (isinstance(source, str | os.PathLike) and Path(source).is_file()):
        return False
    with Path(source).open("rb") as file:
        return file.read(len(OPENING)) == OPENING


def read_events(path: StrPath) -> Iterator[tuple[int, Event]]:
    """Each event, with its line. A broken line is passed over only where a crash leaves one: at a run's end."""
    broken = None
    with Path(path).open("rb") as file:
        for number, line in enumerate(file, start=1):
            if line.isspace():
                continue
            if broken and not line.startswith(OPENING):
                raise DataError(f"{path}, line {broken[0]}: {broken[1]}. Mend the line, or delete it.")
            try:
                event, broken = _DECODER.decode(line), None
            except msgspec.ValidationError as error:
                raise DataError(f"{path}, line {number}: {error}. Mend the line, or delete it.") from error
            except (msgspec.DecodeError, UnicodeDecodeError) as error:
                broken = number, error
                continue
            if isinstance(event, Start) and event.format_version != FORMAT_VERSION:
                raise DataError(f"{path}, line {number}: it has format {event.format_version}. Upgrade Bidwright.")
            yield number, event
