"""What a report is made of. All text is plain: the template escapes it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from string import ascii_lowercase
from typing import Literal, NamedTuple

from matplotlib.figure import Figure as Drawing


@dataclass(frozen=True)
class Paragraph:
    text: str
    style: Literal["plain", "lead", "aside"] = "plain"


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]
    title: str = ""
    style: Literal["plain", "warning"] = "plain"


class Tile(NamedTuple):
    label: str
    value: str
    detail: str = ""


@dataclass(frozen=True)
class Tiles:
    """A few large numbers side by side; as a ``flow``, with arrows between them."""

    tiles: Sequence[Tile]
    style: Literal["headline", "flow"] = "headline"


@dataclass(frozen=True)
class Cell:
    """A figure as the page prints it, and as CSV holds it."""

    text: str
    values: dict[str, object]  # Unrounded, keyed by what each adds to the column's name.
    detail: str = ""  # Fainter than the text: an interval, a share or a spread.
    note: str | None = None
    shade: float = 0.0  # From 0 to 1.


Row = Sequence[Cell | str]


@dataclass(frozen=True)
class Table:
    name: str  # Of its file.
    caption: str
    columns: Sequence[str]
    rows: Sequence[Row]
    most_shown: int = 50  # The file has every row.

    @property
    def shown(self) -> Sequence[Row]:
        return self.rows[: self.most_shown]

    @property
    def notes(self) -> dict[str, str]:
        """Each note and its mark: a letter, since a raised digit would read as a power."""
        cells = (cell for row in self.shown for cell in row if isinstance(cell, Cell))
        notes = dict.fromkeys(cell.note for cell in cells if cell.note)
        return {note: ascii_lowercase[n % 26] * (n // 26 + 1) for n, note in enumerate(notes)}

    def holds_figures(self, column: int) -> bool:
        return any(isinstance(row[column], Cell) for row in self.shown)


@dataclass(frozen=True, eq=False)
class Figure:
    name: str  # Of its file.
    caption: str
    drawing: Drawing
    numbers: Table | None = None  # What it is drawn from, for a file but not for the page.


Block = Paragraph | Bullets | Tiles | Table | Figure
Blocks = Iterable[Block]


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]
