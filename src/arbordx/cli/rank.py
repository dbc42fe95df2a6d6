from typing import Annotated, Any

import typer

import arbordx
from arbordx.cli.options import (
    COLUMNS,
    COMPUTING,
    OUTCOME,
    OUTPUT,
    RANKING,
    READING,
    Data,
    Folder,
    Force,
    with_options,
)
from arbordx.cli.summary import print_summary
from arbordx.cli.terminal import progress_bars

Resamples = Annotated[int, typer.Option(metavar="N", help="Halves of the patients to rank again.")]
Seed = Annotated[int, typer.Option(metavar="N", help="Seeds the resamples.")]


@with_options(OUTCOME | COLUMNS | READING | RANKING | COMPUTING | OUTPUT)
def rank(
    data: Data,
    out: Folder,
    resamples: Resamples = 100,
    seed: Seed = 0,
    force: Force = False,
    **options: Any,
) -> None:
    """Score every feature, and show how often each is picked across resamples."""
    with progress_bars() as progress:
        run = arbordx.rank(
            data, resamples=resamples, seed=seed, out=out, force=force, progress=progress, **options
        )
    print_summary(run.results, out)
