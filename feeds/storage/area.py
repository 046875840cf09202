from collections.abc import Sequence
from pathlib import Path
from typing import IO, Protocol

from feeds.base.host import Shelf


class Area(Shelf, Protocol):
    """A folder of Feedport's own, on the disk or in the bucket. As text, it is the address that people would use."""

    def open(self, name: str) -> IO[bytes]:
        """A stream that can seek. Raises `FileNotFoundError`."""

    def save(self, name: str, content: IO[bytes]) -> None:
        """Create or replace a file, so that no reader sees a part of it."""

    def move_in(self, path: Path, name: str) -> None:
        """The same for a scratch file, which is gone afterwards."""

    def delete(self, names: Sequence[str]) -> None:
        """Remove files. One that is already gone is no error."""

    def clear(self) -> None:
        """Remove the folder with all that is in it."""

    def prepare(self) -> None:
        """Make the folder, or the bucket in a store other than AWS."""

    def check(self) -> None:
        """Raise unless it can be reached."""
