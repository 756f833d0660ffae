"""Numbers and lists within sentences."""

from collections.abc import Sequence


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def some_of(names: Sequence[str], most: int) -> str:
    return ", ".join(names[:most]) + f", and {len(names) - most:,} more" * (len(names) > most)


def time_in_episode(share: float, has_times: bool) -> str:
    """A time of day, or the share itself. On the two days when clocks change, it is up to an hour out."""
    return "{:02}:{:02}".format(*divmod(round(share * 24 * 60), 60)) if has_times else f"{share:.0%}"
