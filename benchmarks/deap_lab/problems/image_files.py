"""Reading a user's binary picture."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from deap_common.tables import read_table, read_text

_SIDE = 128
_BLACK, _WHITE = "1#", "0."


def read_picture(path: Path) -> NDArray[np.bool_]:
    """[y, x], true for black: from an image file, a table of 0 and 1, or lines of `01` or `.#`."""
    if path.suffix.lower() in (".csv", ".tsv", ".xlsx"):
        table = read_table(path)
        if {"0", "1"} & set(table.names or ()):  # A damaged first row passes for a header.
            raise ValueError(
                f"{path}: the first row mixes pixels with text: {', '.join(table.names or ()):.80}"
            )
        columns = [column for column in range(len(table.units)) if table.holds_numbers(column)]
        values = table.numbers(range(columns[0], columns[-1] + 1), missing=False)
        if not np.isin(values, (0, 1)).all():
            raise ValueError(f"{path}: a picture's table may hold only 0 (white) and 1 (black)")
        pixels = values == 1
    else:
        pixels = _from_text(path) if path.suffix.lower() == ".txt" else _from_image(path)
    _check_size(path, *pixels.shape)
    return pixels


def _check_size(path: Path, height: int, width: int) -> None:
    if max(height, width) > _SIDE:
        raise ValueError(f"{path} is {width}×{height} pixels; scale it down to at most {_SIDE}×{_SIDE}")


def _from_text(path: Path) -> NDArray[np.bool_]:
    rows: list[list[bool]] = []
    lines = read_text(path).splitlines()
    for number, line in enumerate(lines, 1):
        marks = "".join(line.replace(",", " ").replace(";", " ").split())
        if strangers := set(marks) - set(_BLACK + _WHITE):
            raise ValueError(
                f"{path}, line {number}: {min(strangers)!r} is no pixel; write 1 or # for black "
                "and 0 or . for white"
            )
        if marks and rows and len(marks) != len(rows[0]):
            raise ValueError(
                f"{path}, line {number}: {len(marks)} pixels, but the first row has {len(rows[0])}"
            )
        if marks:
            rows.append([mark in _BLACK for mark in marks])
    if not rows:
        raise ValueError(f"{path} holds no picture")
    return np.array(rows)


def _from_image(path: Path) -> NDArray[np.bool_]:
    """Pixels darker than mid-grey are black, and transparent ones white."""
    from PIL import Image, ImageOps

    try:
        with Image.open(path) as file:
            _check_size(path, file.height, file.width)
            image = ImageOps.exif_transpose(file)
    except (Image.UnidentifiedImageError, Image.DecompressionBombError) as error:
        raise ValueError(
            f"{path} is no usable image file ({error}); name a text picture .txt or .csv"
        ) from None
    if image.mode.startswith("I"):  # Sixteen bits, which a conversion would clip.
        return np.asarray(image) < 2**15
    paper = Image.new("RGBA", image.size, "white")
    return np.asarray(Image.alpha_composite(paper, image.convert("RGBA")).convert("L")) < 128
