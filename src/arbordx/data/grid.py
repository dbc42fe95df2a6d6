"""From rows of text, as delimited files and spreadsheets hold them, to a ``Sheet``."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from statistics import mode

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arbordx.data.column import TEXT, Style
from arbordx.data.dataset import Reading
from arbordx.data.header import find_start
from arbordx.data.limits import check_shape
from arbordx.data.numerals import Notation, marks_seen
from arbordx.data.sheet import Block, Expected, Sheet, empty_table, made_up_names, rows_per_block
from arbordx.data.spelling import counted, shortened, tidy
from arbordx.errors import InputError

Row = tuple[int, list[str]]  # Its number in the file, and its cells.

_SAMPLE_ROWS = 200
_SAMPLE_CELLS = 100_000
_TOTALS = {"total", "totals", "grand total", "sum", "mean", "average", "合计", "总计", "平均"}


@dataclass(frozen=True)
class _Shape:
    width: int
    lengths: set[int]  # Rows may be longer than the table by the empty cells that they end in.
    header: list[str] | None


def grid_sheet(rows: Iterator[Row], reading: Reading, expected: Expected) -> Sheet:
    """Skip any title, take the header, and give the rest as blocks."""
    head = _head(rows)
    sample = [(number, cells) for number, cells in head if not _is_blank(cells)]
    if not sample:
        raise empty_table()
    start, has_header = find_start([cells for _, cells in sample], reading.header, expected)
    top_number, top = sample[start]
    body = [cells for _, cells in sample[start + has_header :]]
    usual_length = mode(map(len, body or [top]))
    notices = [f"Skipped {counted(start, 'row')} of titles above the table."] if start else []
    if has_header:
        width = max(column for column, name in enumerate(top) if name.strip()) + 1
        names = [tidy(name) or f"Unnamed: {column}" for column, name in enumerate(top[:width])]
        shape = _Shape(width, {len(top), usual_length}, top)
        first_number = top_number + 1
    else:
        names, shape = made_up_names(usual_length), _Shape(usual_length, set(), None)
        first_number = sample[start - 1][0] + 1 if start else 0
        notices.append(f"There is no header, so the columns are named c1 to {names[-1]}.")
    rest = chain((row for row in head if row[0] >= first_number), rows)
    marks = marks_seen(pa.array(chain.from_iterable(body), TEXT))
    if "," in marks and not reading.decimal:
        notices.append("Commas in numbers were read as decimal marks; --decimal overrides this.")
    blocks = _blocks(_table_rows(rest, shape), shape.width)
    return Sheet(names, blocks, has_header, notices, Style(Notation(seen=marks)))


def _head(rows: Iterator[Row]) -> list[Row]:
    head, n_rows, n_cells = [], 0, 0
    for number, cells in rows:
        check_shape(0, len(cells))
        head.append((number, cells))
        if not _is_blank(cells):
            n_rows, n_cells = n_rows + 1, n_cells + len(cells)
        if n_rows >= _SAMPLE_ROWS or (n_cells > _SAMPLE_CELLS and n_rows > 10):
            break
    return head


def _is_blank(cells: list[str]) -> bool:
    return not any(map(str.strip, cells))


def _table_rows(rows: Iterable[Row], shape: _Shape) -> Iterator[Row]:
    """Rows of the table's width. A row of empty cells may be a patient, and is given as ``[]``."""
    waiting: list[int] = []
    for number, cells in rows:
        if _is_blank(cells):
            if len(cells) >= shape.width or shape.width == 1:
                waiting.append(number)
            continue
        if waiting:
            yield from ((blank, []) for blank in waiting)
            waiting = []
        if cells == shape.header:
            raise InputError(f"Row {number} repeats the header. Delete it.")
        yield number, cells if len(cells) == shape.width else _trimmed(number, cells, shape)
    # Spreadsheets leave runs of empty rows below a table, and editors an empty line.
    if len(waiting) == 1 and shape.width > 1:
        yield waiting[0], []


def _trimmed(number: int, cells: list[str], shape: _Shape) -> list[str]:
    if len(cells) > shape.width and len(cells) in shape.lengths:
        extra = [cell for cell in cells[shape.width :] if cell.strip()]
        if not extra:
            return cells[: shape.width]
        raise InputError(
            f"Line {number} has more cells than the header has names: '{shortened(extra[0])}' is "
            "in no column. Name the column, delete the cell, or quote a cell that holds the "
            "separator."
        )
    raise InputError(
        f"Line {number} ({shortened(', '.join(cells), 40)}) has {counted(len(cells), 'cell')}, but "
        f"the table has {counted(shape.width, 'column')}. Give it one cell a column, with quotes "
        "round any that holds the separator, or delete it if it is no patient."
    )


def _blocks(rows: Iterator[Row], width: int) -> Iterator[Block]:
    size = rows_per_block(width)
    batch = list(islice(rows, size))
    while batch:
        following = list(islice(rows, 1))
        if not following:
            _refuse_totals(batch)
        block = _block(batch, width)
        batch = following
        yield block
        batch += islice(rows, size - 1)


def _block(batch: list[Row], width: int) -> Block:
    empty = [""] * width
    flat = pa.array(list(chain.from_iterable(cells or empty for _, cells in batch)), TEXT)
    # Taking with a null index gives a null, which is what an empty cell becomes.
    by_column = np.arange(len(flat)).reshape(-1, width).T.ravel()
    is_empty = pc.binary_length(flat).to_numpy()[by_column] == 0
    indices = pa.array(by_column, mask=is_empty)
    columns = [flat.take(indices.slice(at, len(batch))) for at in range(0, len(flat), len(batch))]
    numbers = np.array([number for number, _ in batch])
    return Block(columns, numbers, np.array([not cells for _, cells in batch]))


def _refuse_totals(batch: list[Row]) -> None:
    """A last row that starts with "Total" is no patient, unless that is one of the categories."""
    *others, (number, last) = [row for row in batch if row[1]] or [(0, [])]
    for column, cell in enumerate(last):
        if word := tidy(cell).casefold().rstrip(":："):
            seen = (tidy(cells[column]).casefold() for _, cells in others)
            if word in _TOTALS and len(others) >= 10 and word not in seen:
                raise InputError(f"Row {number} ('{cell}') is a summary, not a patient. Delete it.")
            return
