"""A user's mistake in a setting, with enough about its place to find its line in a file."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

Place = tuple[str | int, ...]
"""Keys and list positions, from the outside in, such as `("goal", 2, "measure")`."""

_MOST_LISTED = 12


class SettingError(ValueError):
    """A mistake in the setting at `place`. Its text begins with the setting's key."""

    def __init__(self, cause: str, place: Place = ()) -> None:
        super().__init__(cause, place)
        self.cause, self.place = cause, place

    def __str__(self) -> str:
        keys = [key for key in self.place if isinstance(key, str)]
        return ": ".join([*keys[-1:], self.cause])


@contextmanager
def setting(*place: str | int) -> Iterator[None]:
    """Put any ValueError down to this setting, unless it is already put down to another.

    A place that ends in a number is one table of a list, and the other setting is taken to be within it.
    """
    try:
        yield
    except SettingError as error:
        if isinstance(place[-1], int):
            raise SettingError(error.cause, place + error.place) from None
        raise
    except ValueError as cause:
        raise SettingError(str(cause), place) from None


def unknown(what: str, name: str, known: Iterable[str]) -> str:
    """Say that a name is not among the known ones, and which was probably meant."""
    choices = {choice.lower(): choice for choice in known}
    if close := get_close_matches(name.lower(), choices, n=1):
        return f"unknown {what} {name!r}; did you mean {choices[close[0]]!r}?"
    listed = ", ".join(list(choices.values())[:_MOST_LISTED]) + (", …" if len(choices) > _MOST_LISTED else "")
    return f"unknown {what} {name!r}; " + (f"choose from {listed}" if choices else "there is none")
