"""Who may read a bucket, in terms that every cloud shares."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from feeds.base.checks import Check
from feeds.base.settings import Json

READER, PRIVATE = "The partner's access", "Closed to the public"


@dataclass(frozen=True)
class Audience:
    reader: str | None  # the partner's ARN or service account
    folders: Sequence[str]  # where the connection's files go. Each ends in '/', or is empty
    label: str  # letters and digits that mark this connection's statements in a policy


@dataclass(frozen=True)
class Instruction:
    """Something for a bucket's owner to set up, as JSON and as commands."""

    title: str
    note: str
    content: Json
    command: str = ""
    is_for_reader: bool = False

    @property
    def text(self) -> str:
        return json.dumps(self.content, indent=2)


class Policy(ABC):
    """An open bucket's policy. What goes wrong is raised as a `Failure`."""

    @abstractmethod
    def read(self) -> Json: ...

    @abstractmethod
    def write(self, document: Json) -> None: ...

    @abstractmethod
    def granted(self, document: Json, audience: Audience) -> Json:
        """A copy with the reader's access in the place of the connection's earlier statements."""

    @abstractmethod
    def revoked(self, document: Json, label: str) -> Json:
        """A copy without the connection's statements."""

    @abstractmethod
    def review(self, document: Json, audience: Audience) -> Iterator[Check]:
        """Whether the reader has too little or too much, and whether the bucket is public."""
