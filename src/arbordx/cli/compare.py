from typing import Annotated, Any

import typer

import arbordx
from arbordx.api.assignments import parse_parameters
from arbordx.cli.options import STUDY, Data, Folder, Force, Params, split_commas, with_options
from arbordx.cli.summary import print_summary
from arbordx.cli.terminal import progress_bars
from arbordx.models.registry import METHODS

Models = Annotated[
    list[str] | None,
    typer.Option(
        metavar="A,B,C",
        callback=split_commas,
        help=f"Any of {', '.join(METHODS)}. Settings follow a colon, as in forest:max_features=3.",
    ),
]
PairedTest = Annotated[
    str,
    typer.Option(metavar="NAME", help="corrected, or plain for the t-test that claims too much."),
]


@with_options(STUDY)
def compare(
    data: Data,
    out: Folder,
    models: Models = None,
    param: Params = None,
    paired_test: PairedTest = "corrected",
    force: Force = False,
    **options: Any,
) -> None:
    """Validate several models on identical folds, and test their differences."""
    options |= {
        "models": models,
        "params": parse_parameters(param or ()),
        "paired_test": paired_test,
    }
    with progress_bars() as progress:
        run = arbordx.compare(data, out=out, force=force, progress=progress, **options)
    print_summary(run.results, out)
