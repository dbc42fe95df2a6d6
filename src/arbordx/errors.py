"""The one error that users are expected to meet, and the wording that its messages share."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A file, column or option cannot be used. The message names the cause and the fix."""


def listing(names: Iterable[object], most: int = 8) -> str:
    """Quote names for a message, cut short so that 15,000 columns do not fill the screen."""
    quoted = [f"'{name}'" for name in names]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def unknown_name(kind: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a misspelt column, model or parameter, with the nearest real name."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    nearest = get_close_matches(name.casefold(), by_folded, n=1)
    if nearest:
        return InputError(f"There is no {kind} '{name}'. Did you mean '{by_folded[nearest[0]]}'?")
    choices = f" Choose from {listing(by_folded.values(), 20)}." if by_folded else ""
    return InputError(f"There is no {kind} '{name}'.{choices}")
