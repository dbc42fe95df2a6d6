from typing import Annotated, Any

import typer

import arbordx
from arbordx.api.assignments import parse_grid, parse_parameters
from arbordx.cli.options import STUDY, Data, Folder, Force, ModelName, Params, with_options
from arbordx.cli.summary import print_summary
from arbordx.cli.terminal import progress_bars

Grid = Annotated[list[str], typer.Option(metavar="KEY=V1,V2", help="Values to try. Repeatable.")]
Metric = Annotated[
    str | None, typer.Option(metavar="NAME", help="What to choose by, such as auc or accuracy.")
]
By = Annotated[
    str, typer.Option(metavar="HOW", help="cv, or oob for a forest's out-of-bag scores.")
]
Repeats = Annotated[
    int | None, typer.Option(metavar="N", help="Forests to average, with --by oob. Default 10.")
]


@with_options(STUDY)
def tune(
    data: Data,
    out: Folder,
    grid: Grid,
    model: ModelName = None,
    param: Params = None,
    metric: Metric = None,
    by: By = "cv",
    oob_repeats: Repeats = None,
    force: Force = False,
    **options: Any,
) -> None:
    """Try a grid of settings, and estimate the winner's performance without the optimism."""
    options |= {"model": model, "params": parse_parameters(param or ()), "grid": parse_grid(grid)}
    options |= {"metric": metric, "by": by, "oob_repeats": oob_repeats}
    with progress_bars() as progress:
        run = arbordx.tune(data, out=out, force=force, progress=progress, **options)
    print_summary(run.results, out)
