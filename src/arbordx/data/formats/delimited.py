"""CSV and its kin."""

import csv
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import IO

from arbordx.data.dataset import Reading
from arbordx.data.files import text_lines
from arbordx.data.grid import Row, grid_sheet
from arbordx.data.numerals import is_number
from arbordx.data.sheet import Expected, Sheet
from arbordx.errors import InputError

_SEPARATORS = "\t;|,"  # The comma loses a tie, since it may be a decimal mark.


def read(file: IO[bytes], path: Path, reading: Reading, expected: Expected) -> Sheet:
    notices: list[str] = []
    lines = text_lines(file, reading.encoding, notices)
    head = _head(lines)
    separator = _separator([line for line in head if line.strip()])
    lines = chain(head, lines)
    if separator == " ":
        lines = (line.strip() + "\n" for line in lines)
    sheet = grid_sheet(_rows(lines, separator), reading, expected)
    sheet.notices += notices
    return sheet


def _head(lines: Iterator[str]) -> list[str]:
    head, size = [], 0
    for line in lines:
        head.append(line)
        size += len(line)
        if size > 50_000 and len(head) > 4:
            break
    return head


def _separator(lines: list[str]) -> str:
    """The separator that gives most lines one length. ``csv.Sniffer`` is misled by titles."""
    best = max(_SEPARATORS, key=lambda separator: _agreement(lines, separator))
    if _agreement(lines, best) or not lines:
        return best
    last = lines[-1].split()
    spaced = len(last) > 3 or (len(last) > 1 and is_number(last[0]))
    return " " if spaced and _agreement([line.strip() for line in lines], " ") else ","


def _agreement(lines: list[str], separator: str) -> int:
    lengths: Counter[int] = Counter()
    with suppress(csv.Error):
        lengths.update(map(len, csv.reader(lines, delimiter=separator, skipinitialspace=True)))
    count, length = max(((count, length) for length, count in lengths.items()), default=(0, 0))
    return count if length > 1 else 0


def _rows(lines: Iterator[str], separator: str) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    number = 1
    try:
        for cells in reader:
            yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"Line {number} cannot be read ({error}). Look there for a stray or unclosed "
            "quotation mark."
        ) from None
