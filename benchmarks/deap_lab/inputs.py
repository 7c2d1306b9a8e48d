"""Copies of the user's files, stored once beside a checkpoint, so that the originals may change or go."""

import base64
import hashlib
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from deap_common.stored import unpacking
from deap_lab import stored


@dataclass(frozen=True)
class Inputs:
    """Files, by path below their common folder. A plan stores the digest alone."""

    digest: str
    text: str | None = field(default=None, compare=False, repr=False)
    """The stored file. A worker that has already built the problem is not sent it again."""

    @classmethod
    def of(cls, files: Mapping[str, bytes]) -> Self:
        packed = {
            name: base64.b64encode(zlib.compress(content, 1)).decode() for name, content in files.items()
        }
        return cls(_digest(files), stored.INPUTS.dumps({"files": packed}))

    @property
    def name(self) -> str:
        """The stored file's name."""
        return f"inputs-{int(self.digest, 16):016x}.json"

    def read_from(self, folder: Path) -> "Inputs":
        if not (path := folder / self.name).is_file():
            raise ValueError(f"{path} is missing: it holds the copies of the run's input files")
        return Inputs(self.digest, path.read_text("utf-8", errors="replace"))

    def files(self) -> dict[str, bytes]:
        document = stored.INPUTS.loads(self.text or "", self.name)
        with unpacking(self.name):
            try:
                files = {
                    name: zlib.decompress(base64.b64decode(text)) for name, text in document["files"].items()
                }
            except zlib.error as error:
                raise ValueError(error) from None
            if _digest(files) != self.digest:
                raise ValueError("its files are not those of the run")
        return files

    def unpack(self, root: Path) -> dict[str, bytes]:
        """Write the files below a folder, and return them."""
        files = self.files()
        for name, content in files.items():
            copy = (root / name).resolve()
            if not copy.is_relative_to(root):
                raise ValueError(f"the checkpoint is damaged: it holds a file named {name!r}")
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(content)
        return files


def _digest(files: Mapping[str, bytes]) -> str:
    listing = sorted((name, hashlib.sha256(content).hexdigest()) for name, content in files.items())
    return hashlib.sha256(ascii(listing).encode()).hexdigest()[:16]
