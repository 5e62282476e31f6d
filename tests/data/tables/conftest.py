import pytest

from adareg.data.tables import ReadOptions, read_table


@pytest.fixture
def read(tmp_path):
    """Saves text or bytes as a file, and reads it with these options."""

    def save_and_read(content, name="data.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, ReadOptions(**options))

    return save_and_read


@pytest.fixture
def column(read):
    """A table whose column x holds these cells."""

    def with_cells(cells, separator="\t", **options):
        lines = [f'"{cell}"{separator}a' for cell in cells]
        return read("\n".join([f"x{separator}y", *lines]), **options)

    return with_cells
