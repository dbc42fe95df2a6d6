"""Saving and loading a model. docs/model-file.md describes the format and how to change it."""

from os import PathLike
from pathlib import Path
from typing import Annotated, Any

import msgspec

from arbordx._version import __version__
from arbordx.atomic import replacing
from arbordx.core.estimator import TableClassifier
from arbordx.errors import InputError
from arbordx.storage.archive import Arrays, read_archive, write_archive
from arbordx.storage.estimators import Decoder, Encoder, is_savable_class
from arbordx.storage.faults import Fault
from arbordx.storage.model_checks import check_model

FORMAT_VERSION = 1


class _Header(msgspec.Struct):
    """What a file of any format says of itself."""

    format_version: Annotated[int, msgspec.Meta(ge=1)]


def save(model: TableClassifier, path: str | PathLike[str]) -> None:
    """Write a fitted tree model to ``path``, by custom a ``.adx`` file, whole or not at all.

    The file holds no code and no patient rows. The same model always gives the same bytes.
    """
    if not is_savable(model):
        raise InputError(
            f"This {type(model).__name__} cannot be saved. A model file holds one of arbordx's "
            "trees, forests or boosted trees, alone or in a DiagnosticClassifier."
        )
    encoder = Encoder()
    try:
        document = {
            "format_version": FORMAT_VERSION,
            "arbordx_version": __version__,
            "model": encoder.fitted(model),
        }
        _restore(document, dict(encoder.arrays))  # Never write what could not be read.
        with replacing(path) as temporary:
            write_archive(temporary, document, encoder.arrays)
    except Fault as fault:
        raise InputError(f"The model cannot be saved: {fault}.") from fault


def load(path: str | PathLike[str]) -> TableClassifier:
    """Read a model that ``save`` or ``arbordx fit`` wrote.

    It runs no code from the file and checks all of it, so a stranger's file is safe to load.
    """
    source = Path(path)
    try:
        if not source.is_file():
            raise InputError(f"There is no model file '{path}'. Give the path of a model.adx.")
        with source.open("rb") as file:
            document, arrays = read_archive(file, source.stat().st_size, _check_version)
        return _restore(document, arrays)
    except Fault as fault:
        raise InputError(
            f"'{path}' is not a usable model file: {fault}. Get a fresh copy, or fit it again."
        ) from fault
    except OSError as error:
        raise InputError(f"Cannot read '{path}': {error.strerror}.") from error
    except MemoryError:
        raise InputError(f"'{path}' is too large for this computer's memory.") from None


def is_savable(model: object) -> bool:
    """Whether a model file can hold this kind of model, once it is fitted."""
    if not isinstance(model, TableClassifier):
        return False
    parts = [model, *model.get_params().values()]
    estimators = [part for part in parts if hasattr(part, "fit")]
    return all(is_savable_class(type(estimator)) for estimator in estimators)


def _check_version(document: Any) -> None:
    try:
        version = msgspec.convert(document, _Header).format_version
    except msgspec.ValidationError as error:
        raise Fault("it states no format version") from error
    if version > FORMAT_VERSION:
        raise InputError(
            f"The model file has format {version}, and arbordx {__version__} reads up to format "
            f"{FORMAT_VERSION}. Upgrade arbordx."
        )


def _restore(document: dict[str, Any], arrays: Arrays) -> TableClassifier:
    try:
        model: TableClassifier = Decoder(arrays).fitted(document.get("model"))
        check_model(model)
    except (msgspec.ValidationError, ValueError, TypeError, OverflowError) as error:
        raise Fault(f"a value is of the wrong kind ({str(error).rstrip('.')})") from error
    return model
