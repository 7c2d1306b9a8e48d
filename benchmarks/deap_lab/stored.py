"""Stored files: JSON that says what it is and which version of its format it has."""

import json
import random
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

VERSION = 1
CHECKPOINT_SECONDS = 5.0


def dumps(kind: str, content: dict[str, Any]) -> str:
    """The text of a file of the given kind."""
    document = {"format": f"deap-lab {kind}", "version": VERSION, **content}
    return json.dumps(document, default=_plain, separators=(",", ":")) + "\n"


def dumps_for_readers(kind: str, content: dict[str, Any]) -> str:
    """The same, indented and in strict JSON, which has null where a number is not finite."""
    strict = json.loads(dumps(kind, content), parse_constant=lambda _: None)
    return json.dumps(strict, indent=2) + "\n"


def _plain(value: Any) -> Any:
    if not hasattr(value, "tolist"):
        raise TypeError(f"a {type(value).__name__} cannot be stored as JSON")
    return value.tolist()


def read(path: Path, kind: str) -> dict[str, Any]:
    """The content of a file of the given kind. Any other file raises a ValueError that says what it is."""
    try:
        document = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is truncated, or is not a deap-lab {kind}: {error}") from None
    found = document.get("format") if isinstance(document, dict) else None
    if found != f"deap-lab {kind}":
        raise ValueError(f"{path} is not a deap-lab {kind}" + (f" but a {found}" if found else ""))
    if document.get("version") not in range(1, VERSION + 1):
        raise ValueError(
            f"{path} has format version {document.get('version')}, and this release reads up to {VERSION}: "
            "upgrade deap-age-cge"
        )
    return document


@contextmanager
def unpacking(what: object) -> Iterator[None]:
    """Blame stored data of the wrong shape on its file."""
    try:
        yield
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise ValueError(f"{what} is damaged, or belongs to another search: {cause}") from error


def random_state() -> dict[str, Any]:
    """The state of the two global generators, from which all of DEAP draws."""
    import numpy as np

    return {"python": random.getstate(), "numpy": np.random.get_state()}


def set_random_state(state: dict[str, Any]) -> None:
    """Reverse `random_state`, after its trip through JSON."""
    import numpy as np

    version, words, gauss = state["python"]
    random.setstate((version, tuple(words), gauss))
    np.random.set_state(tuple(state["numpy"]))
