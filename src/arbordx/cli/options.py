"""The flags that commands share, each declared once, in groups that ``--help`` shows as panels.

A flag left out is None, and the library's own default applies.
"""

import csv
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer

from arbordx.models.registry import METHODS

Command = TypeVar("Command", bound=Callable[..., None])
Group = dict[str, Any]

Data = Annotated[Path, typer.Argument(metavar="DATA", help="A table, one row a patient.")]
ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="A model.adx from `arbordx fit`.")]
Folder = Annotated[Path, typer.Option(metavar="DIR", help="The folder for the report and results.")]
Force = Annotated[bool, typer.Option("--force", help="Replace earlier output.")]
ModelName = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help=f"{', '.join(name for name, method in METHODS.items() if method.savable)}. By default "
        "irfa for two classes, forest for more, and erf for several labels.",
    ),
]
Params = Annotated[
    list[str] | None, typer.Option(metavar="KEY=VALUE", help="A model parameter. Repeatable.")
]


def split_commas(values: list[str] | None) -> list[str] | None:
    """``a,b`` is two values, and ``"a,b"`` in double quotes is one."""
    if not values:
        return None
    return [part.strip() for row in csv.reader(values, skipinitialspace=True) for part in row]


def _one_token_each(values: list[str] | None) -> list[str] | None:
    """Unquoted, ``99,9`` could be two tokens or a decimal, and a wrong guess would pass unseen."""
    tokens = []
    for value in values or ():
        token, *others = split_commas([value]) or [value]
        if others:
            raise typer.BadParameter(
                f"Repeat --missing for each token or, if {value} is one, write '\"{value}\"'."
            )
        tokens.append(token)
    return tokens


def _group(panel: str, **flags: tuple[Any, str, str]) -> Group:
    """Each flag is a type, a word for its value, and its help. ``list`` is a list of names."""
    group = {}
    for name, (kind, metavar, text) in flags.items():
        flag = f"--{name.replace('_', '-')}"
        option = typer.Option(
            "--header/--no-header" if name == "header" else flag,
            metavar=metavar or None,
            help=text,
            rich_help_panel=panel,
            show_default=False,
            callback={list: split_commas, list[str]: _one_token_each}.get(kind),
        )
        group[name] = Annotated[(list[str] if kind is list else kind) | None, option]
    return group


OUTCOME = _group(
    "Outcome",
    target=(list, "COL", "The diagnosis. Several columns mean several labels."),
    positive=(list, "VALUE", "The value or values that mean disease."),
    target_file=(Path, "FILE", "A separate file with the outcomes, row for row."),
    labels=(Path, "XML", "A MULAN file that names the label columns."),
    label_separator=(str, "TEXT", "What parts several labels in the one target column."),
    min_label_count=(int, "N", "Leave out labels with fewer cases."),
)
COLUMNS = _group(
    "Columns and rows",
    id=(list, "COL", "The identifier, copied to the predictions. Further ones are dropped."),
    group=(list, "COL", "The patient. Their rows stay together in every fold and bootstrap."),
    drop=(list, "COL", "Columns to leave out."),
    keep=(list, "COL", "Columns to use though they look like an identifier or a leak."),
    categorical=(list, "COL", "Columns whose numbers are codes."),
    complete_rows=(bool, "", "Leave out rows with any missing feature."),
)
READING = _group(
    "Reading",
    header=(bool, "", "Whether the first row holds names. Without them, columns are c1, c2, ..."),
    missing=(list[str], "TOKEN", "A further way of writing 'missing', such as 999. Repeatable."),
    sheet=(str, "NAME", "The sheet of a workbook."),
    encoding=(str, "NAME", "The text encoding, such as gbk or cp1252."),
    decimal=(str, "MARK", "The decimal mark: a point or a comma."),
    variables=(list, "NAME", "The arrays to take from a MATLAB file."),
)
GOAL = _group(
    "Threshold (two classes)",
    miss_cost=(float, "C", "A missed case costs this many false alarms. Default 1."),
    sensitivity=(float, "S", "A sensitivity to reach, such as 0.95, in place of a cost."),
    confidence=(float, "P", "Reach it with this confidence, not just on average."),
)
RANKING = _group(
    "Feature ranking",
    criterion=(str, "NAME", "ttest (the default), kl, chernoff, roc or wilcoxon."),
    top=(int, "K", "How many features to keep. Default 15."),
    redundancy=(float, "A", "From 0 to 1: how far to shun features like those already picked."),
    shrinkage=(float, "A", "From 0 to 1: how far class variances move to the pooled one."),
    always_keep=(list, "COL", "Features to pick whatever they score."),
)
VALIDATION = _group(
    "Validation",
    folds=(int, "K", "Folds of cross-validation. Default 10."),
    repeats=(int, "R", "Repeats with other folds or hold-outs. Default 1."),
    holdout=(float, "N", "Hold out this many rows, or this share, instead."),
    test=(Path, "FILE", "Test on the patients of another file instead."),
    seed=(int, "N", "Seeds everything random. Default 0."),
)
COMPUTING = _group(
    "Computing",
    jobs=(int, "N", "Threads. By default, every core."),
    scheduler=(str, "ADDRESS", "Run the folds on this Dask cluster."),
)
OUTPUT = _group("Report", figures=(str, "FORMAT", "Also write figures as pdf or png (300 dpi)."))
APPRAISAL = _group(
    "Report",
    subgroups=(list, "COL", "Also give the figures for each value of these columns."),
    prevalence=(float, "P", "Also give predictive values at this prevalence."),
)
EXTRAS = _group(
    "Report",
    rule_length=(int, "N", "The most conditions in an ensemble's rule. Default 5."),
    instability=(int, "N", "Refit to this many bootstraps, to see how far risks move."),
    permutations=(int, "N", "Test against this many shuffles of the outcome."),
)
STUDY = OUTCOME | COLUMNS | READING | GOAL | RANKING | VALIDATION | COMPUTING | OUTPUT


def with_options(group: Group) -> Callable[[Command], Callable[..., None]]:
    """Add a group's flags to a command, whose ``**options`` then get the ones that were given."""

    def decorate(command: Command) -> Callable[..., None]:
        def run(**given: Any) -> None:
            command(**{n: v for n, v in given.items() if n not in group or v not in (None, [])})

        own = list(inspect.signature(command).parameters.values())[:-1]
        shared = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
            for name, kind in group.items()
        ]
        run.__signature__ = inspect.Signature(own + shared)  # type: ignore[attr-defined]
        run.__name__, run.__doc__, run.__annotations__ = command.__name__, command.__doc__, {}
        return run

    return decorate
