import pytest
from clinic_files import as_csv, clinic_frame


@pytest.fixture
def clinic():
    return clinic_frame()


@pytest.fixture
def saved(tmp_path):
    """Writes a frame as CSV, or text or bytes as they are, and returns the path."""

    def save(content, name="table.csv"):
        content = content if isinstance(content, str | bytes) else as_csv(content)
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save
