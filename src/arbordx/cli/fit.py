from typing import Any

import arbordx
from arbordx.api.assignments import parse_parameters
from arbordx.cli.options import (
    APPRAISAL,
    EXTRAS,
    STUDY,
    Data,
    Folder,
    Force,
    ModelName,
    Params,
    with_options,
)
from arbordx.cli.summary import print_summary
from arbordx.cli.terminal import progress_bars


@with_options(STUDY | APPRAISAL | EXTRAS)
def fit(
    data: Data,
    out: Folder,
    model: ModelName = None,
    param: Params = None,
    force: Force = False,
    **options: Any,
) -> None:
    """Validate a model, fit it to all patients, and write it out with a report."""
    params = parse_parameters(param or ())
    with progress_bars() as progress:
        run = arbordx.fit(
            data, model=model, params=params, out=out, force=force, progress=progress, **options
        )
    print_summary(run.results, out)
