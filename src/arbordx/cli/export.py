from pathlib import Path
from typing import Annotated

import typer

import arbordx
from arbordx.cli.options import Force, ModelFile
from arbordx.cli.terminal import say

File = Annotated[Path, typer.Option(metavar="FILE.html", help="Where the calculator goes.")]


def export(model: ModelFile, out: File, force: Force = False) -> None:
    """Write a model as one offline HTML calculator."""
    arbordx.export(model, out=out, force=force)
    say(f"Calculator: {out}")
