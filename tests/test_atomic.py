import errno

import pytest

from arbordx.atomic import replacing
from arbordx.errors import InputError


@pytest.fixture
def earlier(tmp_path):
    path = tmp_path / "out.csv"
    path.write_text("earlier")
    return path


def test_the_file_changes_only_when_the_block_ends(earlier):
    with replacing(earlier) as temporary:
        temporary.write_text("later")
        assert earlier.read_text() == "earlier"
    assert earlier.read_text() == "later"
    assert list(earlier.parent.iterdir()) == [earlier]


@pytest.mark.parametrize(
    ("mishap", "raised"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "No space"), InputError)],
)
def test_an_interruption_or_a_full_disk_leaves_the_earlier_file_alone(earlier, mishap, raised):
    with pytest.raises(raised), replacing(earlier) as temporary:
        temporary.write_text("half")
        raise mishap
    assert earlier.read_text() == "earlier"
    assert list(earlier.parent.iterdir()) == [earlier]


def test_a_folder_or_a_path_in_an_absent_folder_is_refused(tmp_path):
    with pytest.raises(InputError, match="is a folder"), replacing(tmp_path):
        pass
    with pytest.raises(InputError, match="folder exists"), replacing(tmp_path / "absent" / "a"):
        pass


def test_a_private_file_stays_private(earlier):
    earlier.chmod(0o600)
    mode = earlier.stat().st_mode
    with replacing(earlier) as temporary:
        temporary.write_text("later")
    assert earlier.stat().st_mode == mode
