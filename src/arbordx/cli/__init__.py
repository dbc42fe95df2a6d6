"""The command line: options in, summary out.

Commands import the library only when they run, so that ``--help`` is quick.
"""

from typing import Annotated

import typer

from arbordx._version import __version__
from arbordx.cli import check, compare, demo, export, fit, predict, rank, show, tune, validate
from arbordx.cli.terminal import reporting_errors

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)

for command in (
    demo.demo,
    check.check,
    fit.fit,
    compare.compare,
    tune.tune,
    rank.rank,
    predict.predict,
    validate.validate,
    show.show,
    export.export,
):
    app.command()(reporting_errors(command))


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"arbordx {__version__}")
        raise typer.Exit


@app.callback()
def _arbordx(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """From a table of patients to a tree-based diagnostic model, an honest estimate and a report.

    A research tool, not a medical device.
    """


def main() -> None:
    app(prog_name="arbordx")
