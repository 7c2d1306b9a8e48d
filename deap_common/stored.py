"""The envelope of every stored file: JSON that says what it is, and which version of its format it has."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any


class NewerFormat(ValueError):
    """The file is sound, but a later release wrote it."""


@dataclass(frozen=True)
class Format:
    """A kind of file. It is written in `version`, and read in that and every earlier one."""

    name: str
    version: int = 1
    first_heading: Mapping[str, Any] | None = None
    """How version 1 named itself, if not by `format` and `version`."""

    def dumps(self, content: Mapping[str, Any], indent: int | None = None) -> str:
        """The file's text. Indented, it is for other programs too, so a number that is not finite is null."""
        document = {"format": self.name, "version": self.version, **content}
        text = json.dumps(document, default=_plain, separators=(",", ":"))
        if indent is not None:
            text = json.dumps(json.loads(text, parse_constant=lambda _: None), indent=indent)
        return text + "\n"

    def names(self, document: Any) -> bool:
        """Whether a parsed file says that it is of this kind."""
        return isinstance(document, dict) and (
            document.get("format") == self.name or self._is_first(document)
        )

    def _is_first(self, document: dict[str, Any]) -> bool:
        return self.first_heading is not None and self.first_heading.items() <= document.items()

    def loads(self, text: str | bytes, source: object = "the text") -> dict[str, Any]:
        """The content, with its `version`. Any other text raises a ValueError that says what it is."""
        try:
            document = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise ValueError(f"{source} is truncated, or is not a {self.name}: {error}") from None
        if not self.names(document):
            found = document.get("format") if isinstance(document, dict) else None
            raise ValueError(f"{source} is not a {self.name}" + (f" but a {found}" if found else ""))
        if self._is_first(document):
            document["version"] = 1
        if document.get("version") not in range(1, self.version + 1):
            raise NewerFormat(
                f"{source} has format version {document.get('version')}, and this release reads a "
                f"{self.name} up to version {self.version}: upgrade deap-age-cge"
            )
        return document

    def read(self, path: str | os.PathLike[str]) -> dict[str, Any]:
        """`loads` of a file."""
        return self.loads(Path(path).read_bytes(), path)


def _plain(value: Any) -> Any:
    if not hasattr(value, "tolist"):
        raise TypeError(f"a {type(value).__name__} cannot be stored as JSON")
    return value.tolist()


@contextmanager
def unpacking(source: object) -> Iterator[None]:
    """Blame stored data of the wrong shape on its file."""
    try:
        yield
    except (AttributeError, LookupError, TypeError, ValueError, OverflowError, RecursionError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise ValueError(f"{source} is damaged, or was made for another use: {cause}") from error
