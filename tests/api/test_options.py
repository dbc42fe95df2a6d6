import inspect
import re

import pytest
from clinic import clinic
from interface import command_flags

import arbordx


def keywords(call):
    """Its own, and those that it offers when it meets an unknown one."""
    parameters = inspect.signature(call).parameters.values()
    own = {p.name for p in parameters if p.kind is p.KEYWORD_ONLY}
    required = {p.name: None for p in parameters if p.default is p.empty and p.name != "options"}
    with pytest.raises(TypeError, match="unknown") as refusal:
        call(**required, unknown=1)
    return own | set(re.findall(r"\w+", str(refusal.value).partition("There are:")[2]))


@pytest.mark.parametrize(("command", "flags"), command_flags().items())
def test_a_call_takes_its_commands_flags_and_no_others(command, flags):
    renamed = {"param": "params", "no_header": "header"}
    names = (flag.removeprefix("--").replace("-", "_") for flag in flags)
    expected = {renamed.get(name, name) for name in names}
    assert keywords(getattr(arbordx, command)) - {"progress"} == expected


def test_folds_that_a_holdout_replaces_get_a_notice():
    def noticed(**options):
        notices = arbordx.compare(clinic(), target="ill", models="prior", **options).results.notices
        return any("--folds" in notice for notice in notices)

    assert noticed(folds=3, holdout=50)
    assert noticed(folds=3, test=clinic(seed=1))
    assert not noticed(folds=3)
    assert not noticed(holdout=50)


def test_an_estimator_in_place_of_a_name_is_refused():
    with pytest.raises(arbordx.InputError, match="model's name"):
        arbordx.fit(clinic(), target="ill", model=arbordx.RandomForestClassifier())
    with pytest.raises(arbordx.InputError, match="model's name"):
        arbordx.compare(clinic(), target="ill", models=[arbordx.C45Classifier()])
