"""The failures that get one plain message instead of a traceback."""

import difflib
from collections.abc import Iterable


class RaysearchError(Exception):
    """Work was attempted and failed."""

    exit_status = 1


class UsageError(RaysearchError, ValueError):
    """Wrong usage or unusable input. The message gives the cause and the fix."""

    exit_status = 2


class UnusableFileError(RaysearchError):
    """One media file cannot be scored. It is named and skipped; the message is the reason."""


def unknown_name(kind: str, name: str, known: Iterable[str]) -> UsageError:
    """An error for a misspelt name that suggests the nearest valid one."""
    names = list(known)
    nearest = difflib.get_close_matches(name, names, n=1, cutoff=0.5)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    choices = f" Choose from: {', '.join(names)}." if len(names) <= 30 else ""
    return UsageError(f"Unknown {kind} {name!r}.{hint}{choices}")
