from typing import Any

import arbordx
from arbordx.cli.options import (
    APPRAISAL,
    COLUMNS,
    OUTCOME,
    OUTPUT,
    READING,
    Data,
    Folder,
    Force,
    ModelFile,
    with_options,
)
from arbordx.cli.summary import print_summary
from arbordx.cli.terminal import progress_bars

_COHORT = {"target_file": OUTCOME["target_file"], "complete_rows": COLUMNS["complete_rows"]}


@with_options(_COHORT | READING | APPRAISAL | OUTPUT)
def validate(
    model: ModelFile, data: Data, out: Folder, force: Force = False, **options: Any
) -> None:
    """Test a frozen model and threshold on another cohort, and show how the cohorts differ."""
    with progress_bars() as progress:
        run = arbordx.validate(model, data, out=out, force=force, progress=progress, **options)
    print_summary(run.results, out)
