"""How files reach Lexer: in a destination, such as S3 or its SFTP server, or through its File Upload API."""

from collections.abc import Iterator, Sequence

from pydantic import Field

from feeds.base.checks import Check, Outcome
from feeds.base.errors import Failure, Invalid, Side
from feeds.base.host import Host
from feeds.base.settings import Secret
from feeds.destinations.base import Destination
from feeds.partners.files_route import FilesRoute
from feeds.partners.route import Announcement, ApiUrl, Journal, Route, Shipment
from feeds.partners.rules import FeedFacts


class LexerRoute(Route):
    notify: str | None = Field(
        None,
        pattern=r"^[^@\s,;<>]+@[^@\s,;<>]+\.[^@\s,;<>]+$",
        description="The e-mail address of your Lexer contact, to be told after each transfer.",
    )

    def announcement(self, shipment: Shipment) -> Announcement | None:
        if not self.notify:
            return None
        lines = [
            f"{file.name}: {records:,} {parcel.record_type} records, SHA-256 {file.sha256}"
            for parcel in shipment.parcels
            for file, records in zip(parcel.files, parcel.records, strict=True)
        ]
        subject = f"{'test' if shipment.occasion.is_test else 'new'} files for {shipment.occasion.date}"
        closing = "A file supersedes any of the same name and date with a lower suffix."
        return Announcement(
            self.notify, subject, "\n".join(["These files have been transferred:", "", *lines, "", closing])
        )

    def hand_over(self, feeds: Sequence[FeedFacts]) -> Iterator[str]:
        if self.notify:
            yield f"After each transfer, an e-mail to {self.notify} lists the files."


class Transfer(LexerRoute, FilesRoute):
    title = "Files in S3, on SFTP or in another destination"
    forget_limit: int = Field(100, ge=1, description="The most forget requests that Lexer takes at a time.")

    def deliver(self, shipment: Shipment, journal: Journal) -> None:
        requests = sum(sum(parcel.records) for parcel in shipment.parcels if parcel.record_type == "forget")
        if requests > self.forget_limit:
            message = f"There are {requests:,} forget requests, and Lexer takes {self.forget_limit:,} at a time."
            raise Failure(Side.PARTNER, message, "If Lexer agrees to more in a file, raise the route's `forget_limit`.")
        super().deliver(shipment, journal)
        if requests:
            journal.note("The requests to forget were passed on. Only Lexer can confirm that anyone was erased.")


class UploadApi(LexerRoute):
    title = "Lexer's File Upload API"
    needs_destination = False
    token: Secret = Field(description="An API token of the type Activity, from Manage > Integrations > API Tokens.")
    dataset_id: str | None = Field(
        None, description="The dataset to load into, from Manage > Datasets. Without it, Lexer's staff are told."
    )
    test_dataset_id: str | None = Field(None, description="The dataset for test runs, if it is another.")
    url: ApiUrl = Field("https://api.lexer.io/v1/uploads", description="The API's address.")

    def address(self, customer: str) -> str:
        return f"lexer-upload/{customer}/{self.dataset_id or 'staff'}/"

    def check(self, feed: FeedFacts) -> None:
        if feed.destination:
            raise Invalid(((), "The upload API takes no destination. Remove the connection's `destination`."))
        for position, document in enumerate(feed.documents):
            if "/" in document.names.of_part(0):
                raise Invalid((("naming",), "The upload API takes a file's name with no folder. Remove the '/'."))
            if document.type == "forget":
                text = "The upload API has no record type for forget requests. Ask Lexer how it wants them."
                raise Invalid((("documents", position, "type"), text))

    def connection_checks(self, destination: Destination | None, host: Host) -> Iterator[Check]:
        detail = "The only call that Lexer documents starts an upload, so the token was not tried."
        yield Check("Lexer's token", Outcome.UNCHECKED, detail, "A test run will show it.")

    def notices(self, feed: FeedFacts) -> Iterator[str]:
        if any(document.names.is_gzipped for document in feed.documents):
            yield "Lexer does not say whether its upload API takes gzip. Ask, or remove .gz from the names."

    def hand_over(self, feeds: Sequence[FeedFacts]) -> Iterator[str]:
        target = f"load into the dataset {self.dataset_id}" if self.dataset_id else "name no dataset to load into"
        yield f"Files arrive through the File Upload API, and {target}."
        yield from super().hand_over(feeds)

    def deliver(self, shipment: Shipment, journal: Journal) -> None:
        from feeds.partners.lexer.upload import upload_all

        upload_all(self, shipment, journal)
