"""One row of facts that a shop's exports leave out, for a query to join to them."""

from collections.abc import Generator, Sequence
from typing import TYPE_CHECKING, Annotated

from pydantic import AfterValidator, Field

from feeds.base.settings import shaped
from feeds.sources.base import Session, Source

if TYPE_CHECKING:
    from feeds.engine.rows import Batches, Reader, Request
    from feeds.sources.typed import Raw

DETAILS = ("language", "currency", "address", "inactive_status")


class Shop(Source):
    title = "Shop details"
    language: Annotated[
        str, AfterValidator(str.lower), shaped(r"[a-z]{2}(-[a-z]{2})?", "a code of two letters, such as en or de")
    ] = Field(description="Of the products' texts, such as `en` or `de`. A sheet's own column for it comes first.")
    currency: Annotated[str, AfterValidator(str.upper), shaped("[A-Z]{3}", "a code of three letters, such as EUR")] = (
        Field(description="Of the prices, such as `EUR`. A sheet's own column for it comes first.")
    )
    address: (
        Annotated[
            str,
            shaped(r"https?://[^\s/]\S*", "an address such as https://shop.example"),
            AfterValidator(lambda address: address.rstrip("/")),
        ]
        | None
    ) = Field(
        None,
        title="Shop's web address",
        description="Such as `https://shop.example`. It goes before links and images that start with `/`.",
    )
    inactive_status: int = Field(
        0, ge=0, le=999, description="The number that tells the partner that a product is withdrawn."
    )

    def open(self, session: Session) -> "Reader":
        from feeds.sources.typed import Typer

        def read(request: "Request") -> "Batches":
            yield from (Typer(self, request).typed(raw, None) for raw in self.raw_rows(session, request.columns))

        return read

    def column_names(self, session: Session) -> list[str]:
        return list(DETAILS)

    def raw_rows(self, session: Session, columns: Sequence[str]) -> "Generator[Raw, None, None]":
        import numpy as np
        import pyarrow as pa

        from feeds.sources.typed import Raw, find_columns

        values = [pa.array([getattr(self, name)]).cast(pa.string()) for name in DETAILS]
        places = find_columns(columns, DETAILS, "The shop's details")
        yield Raw({name: values[at] for name, at in places.items()}, np.array([1]))
