from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from arbordx.cli.options import READING, Data, Force, ModelFile, with_options
from arbordx.cli.terminal import progress_bars, say, say_all

File = Annotated[Path, typer.Option(metavar="FILE.csv", help="Where the predictions go.")]
Explain = Annotated[bool, typer.Option("--explain", help="Add each patient's main reasons.")]


@with_options(READING)
def predict(
    model: ModelFile,
    data: Data,
    out: File,
    explain: Explain = False,
    force: Force = False,
    **options: Any,
) -> None:
    """Score new patients, with a note on each row that was in doubt."""
    from arbordx.api.destination import new_file
    from arbordx.api.saved_models import predict_batches
    from arbordx.data.write import write_csv

    counts, notices = Counter[str](), list[str]()

    def counted() -> Iterator[Any]:
        for batch in predict_batches(model, data, explain, options):
            notices.extend(batch.attrs["notices"])
            scored = batch["prediction"].notna()
            noted = scored & (batch["note"] != "")
            counts.update(rows=len(batch), scored=int(scored.sum()), noted=int(noted.sum()))
            yield batch

    with progress_bars() as progress, new_file(out, force, model, data) as path:
        progress("Predicting", 0, 1)
        write_csv(counted(), path)
    say_all("Note", notices)
    say(f"Scored {counts['scored']:,} of {counts['rows']:,} rows into {out}.")
    if doubtful := counts["noted"] + counts["rows"] - counts["scored"]:
        say(f"Rows with a note, to be read before relying on them: {doubtful:,}.", "yellow")
