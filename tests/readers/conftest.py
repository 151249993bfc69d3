import pytest


@pytest.fixture
def write(tmp_path):
    """Save text or bytes under a name, and return the path."""

    def write(content, name="tracks.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write
