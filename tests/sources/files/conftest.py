import pytest

from tests.support.files import Inbox


@pytest.fixture
def inbox(tmp_path):
    return Inbox(tmp_path)


@pytest.fixture
def small_chunks(monkeypatch):
    """So that rows, quotes and letters fall across the edges of blocks."""
    monkeypatch.setattr("feeds.sources.files.formats.base.CHUNK_SIZE", 37)


@pytest.fixture
def parsed(monkeypatch):
    """The file and part of each reading of rows."""
    from feeds.sources.files.cabinet import Cabinet

    raw, pieces_read = Cabinet.raw, []

    def noting(cabinet, pieces, columns):
        pieces_read.extend((entry.name, part) for entry, part in pieces)
        return raw(cabinet, pieces, columns)

    monkeypatch.setattr(Cabinet, "raw", noting)
    return pieces_read
