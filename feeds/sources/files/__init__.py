"""Files in the customer's inbox, or in a bucket or on a server of theirs."""

import codecs
import re
from collections.abc import Generator, Sequence
from contextlib import nullcontext
from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from feeds.base.errors import Failure, Side
from feeds.base.settings import RelativePath
from feeds.destinations import AnyDestination
from feeds.sources.base import Session, Source
from feeds.sources.files.paths import check_path

if TYPE_CHECKING:
    from feeds.engine.rows import Reader, Request
    from feeds.sources.files.reader import FileReader
    from feeds.sources.survey import Survey
    from feeds.sources.typed import Raw


def _check_encoding(name: str) -> str:
    try:
        "a".encode(name).decode(name, "replace")
    except (LookupError, ValueError):
        raise ValueError(f"'{name}' is not an encoding. Write it like windows-1250 or utf-8.") from None
    if codecs.lookup(name).name.startswith(("iso2022", "hz", "utf-7")):
        raise ValueError(f"Files in {name} look like plain ASCII, and cannot be read. Save them as UTF-8.")
    return name


class Files(Source):
    title = "Files"
    path: Annotated[RelativePath, AfterValidator(check_path)] = Field(
        min_length=1,
        description="Which files. `*` stands for any text, `**` for any folders, and `{date:%Y/%m/%d}` for the day.",
    )
    store: AnyDestination | None = Field(
        None, description="The bucket or server that holds them, set up like a destination. By default, the inbox."
    )
    sheet: str | None = Field(None, description="A workbook's sheet. Needed only where several have the columns.")
    unnest: str | None = Field(
        None, description="A list in JSON or Parquet records, such as `line_items`. Each of its items becomes a row."
    )
    optional: list[str] = Field([], description="Columns that a file may lack. They are then empty.")
    repeats: Literal["hold", "newest_wins", "newest_file_only", "keep"] = Field(
        "hold",
        description="When files repeat each other's rows: `hold` the run; let the `newest_wins` for each `key`; "
        "read the `newest_file_only`, where each file is a whole copy; or `keep` them all as real.",
    )
    key: list[str] = Field([], description="For `newest_wins`: the columns that say what a newer file replaces.")
    format: Literal["csv", "excel", "json", "parquet"] | None = Field(
        None, description="Needed only where the names' ending does not tell it."
    )
    delimiter: Literal[",", ";", "tab", "|"] | None = Field(
        None, description="What separates a CSV file's fields. By default, what its header shows."
    )
    encoding: Annotated[str, AfterValidator(_check_encoding)] | None = Field(
        None, description="Such as `windows-1250`. Not needed for UTF-8, UTF-16 or Windows-1252."
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.store and self.store.kind == "folder":
            raise ValueError("A folder cannot be the `store`. Leave it out, and put the files in the inbox.")
        if not self.can_list and re.search(r"[*?]", self.path):
            raise ValueError("A web server cannot list its files. Give the whole name, with {date} if it changes.")
        if self.repeats == "newest_wins" and not self.key:
            raise ValueError("`repeats: newest_wins` needs a `key`: the columns that name an order or a product.")
        if self.key and self.repeats != "newest_wins":
            raise ValueError("`key` is only for `repeats: newest_wins`. Set that, or leave `key` out.")
        return self

    @property
    def can_list(self) -> bool:
        return not self.store or self.store.kind != "http"

    def open(self, session: Session) -> "Reader":
        return self._reader(session).read

    def column_names(self, session: Session) -> list[str]:
        return self._reader(session).column_names()

    def raw_rows(self, session: Session, columns: Sequence[str]) -> "Generator[Raw, None, None]":
        return self._reader(session).raw_rows(columns)

    def check_arrived(self, session: Session, request: "Request") -> None:
        self._reader(session).check_arrived(request)

    def whole_records(self, session: Session, keys: Sequence[str]) -> "Reader | None":
        from feeds.sources.files.formats.json_records import JsonRecords
        from feeds.sources.files.reader import FileReader

        if not isinstance(self._reader(session).newest_file(), JsonRecords):
            return None
        if self.unnest:
            message = f"The source splits its records at '{self.unnest}', so they cannot go as they are."
            raise Failure(Side.MAPPING, message, "Remove the source's `unnest`, or give the document `fields`.")
        return FileReader(self, session, optional=keys).read

    def survey(self, session: Session) -> "Survey":
        from feeds.sources.files.formats.encoding import UnstatedEncoding
        from feeds.sources.survey import Question, survey

        try:
            settings, questions = self._reader(session).newest_file().proposals()
            found = survey(self.model_copy(update=settings), session)
        except UnstatedEncoding as doubt:
            settings = {"encoding": doubt.likely}
            questions = [Question("", f"{doubt.message} Which is right?", "encoding", list(doubt.readings.items()))]
            found = self.model_copy(update=settings).survey(session)
        found.settings.update(settings)
        found.questions.extend(questions)
        return found

    def _reader(self, session: Session) -> "FileReader":
        from feeds.sources.files.reader import FileReader

        return session.shared(("files", id(self)), lambda: nullcontext(FileReader(self, session)))
