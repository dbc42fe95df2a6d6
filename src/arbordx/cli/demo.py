from pathlib import Path

import arbordx
from arbordx.cli.options import Folder, Force
from arbordx.cli.summary import print_summary
from arbordx.cli.terminal import progress_bars


def demo(out: Folder = Path("arbordx-demo"), force: Force = False) -> None:
    """Fit a model to public breast cancer data, where a miss costs five false alarms."""
    with progress_bars() as progress:
        run = arbordx.demo(out=out, force=force, progress=progress)
    print_summary(run.results, out)
