"""Lexer's customer data platform, which takes one file for each record type and day."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date

from feeds.base.errors import Invalid
from feeds.base.settings import Json, Registry
from feeds.partners.base import Correction, Partner, RecordType
from feeds.partners.lexer import schemas
from feeds.partners.lexer.starters import STARTERS
from feeds.partners.route import Occasion
from feeds.partners.rules import FeedFacts

NAME_SHAPE = "{specification_name}-{date}-{version}.json"
FILE_NAME = re.compile(r"\w+-(\d{8}|\d{4}-\d\d-\d\d)(T\d{4,6}Z?)?(-[A-Za-z0-9]+)?\.(nd)?json(\.gz)?", re.ASCII)
# Lexer's guide shows only `commerce_purchases`. The others follow its pattern.
SPECIFICATION_NAMES = {
    "customer_record": "profile_customers",
    "product": "commerce_products",
    "purchase": "commerce_purchases",
    "return": "commerce_returns",
    "forget": "compliance_forget",
}
# Optional in Lexer's schemas, but required by its help pages.
EXPECTED_FIELDS = {"product": "product_id", "email_send": "campaign_id"}
FORGET_CAVEAT = (
    "Only `link` is known of this type, and not whether Lexer takes it in files. "
    "A delivery passes requests on. It is no proof that anyone was erased: ask Lexer for that."
)


class Lexer(Partner):
    def name_values(self, record_type: str, occasion: Occasion) -> Json:
        specification = SPECIFICATION_NAMES.get(record_type, f"marketing_{record_type}")
        return super().name_values(record_type, occasion) | {"specification_name": specification}

    def forget_event(self, identifier: str) -> Json:
        return {"link": {"email": identifier.lower()} if "@" in identifier else {"customer_id": identifier}}

    def name_problem(self, record_type: str, path: str) -> str | None:
        with suppress(ValueError):
            if (match := FILE_NAME.fullmatch(path.rpartition("/")[2])) and date.fromisoformat(match[1]):
                return None
        return f"Lexer wants {NAME_SHAPE}, with a real date and only letters, digits, '-' and '_'."

    def check(self, feed: FeedFacts) -> None:
        for document in feed.documents:
            if document.names.has_parts:
                raise Invalid((("naming",), "Lexer reads only one file of a name and date. Remove {part}."))
            example = document.names.of_part(0)
            if problem := self.name_problem(document.type, example):
                raise Invalid((("naming",), f"This gives {example}. {problem}"))
            if not re.search(r"-\{version\}\.[^/]*$", document.names.scheme):
                raise Invalid((("naming",), "Lexer looks for the version last. End the name with -{version}.json."))

    def notices(self, feed: FeedFacts) -> Iterator[str]:
        for document in feed.documents:
            name, fields = EXPECTED_FIELDS.get(document.type), document.mapping.fields
            if name and fields and name not in fields:
                yield f"{document.type}: Lexer's help pages ask for {name}, though its schema does not."

    def questions(self, feeds: Sequence[FeedFacts]) -> Iterator[str]:
        types = {document.type for feed in feeds for document in feed.documents}
        yield "Did the test files load into the dataset? Receiving a file and loading it are separate steps."
        yield "When a higher suffix arrives, are records that were only in the older file removed?"
        if types - {"purchase"}:
            yield "Are the specification names in the files' names the ones that you expect?"
        if types & {"purchase", "return"}:
            yield "Is price_paid the line's total, rather than the price of one?"
        if "forget" in types:
            yield "Do you act on forget requests that arrive in files, and how do you confirm each erasure?"

    def hand_over(self, feeds: Sequence[FeedFacts]) -> Iterator[str]:
        yield "Each file is NDJSON in UTF-8, with one record type in it. Absent values are left out, never null."
        for feed in feeds:
            for document in feed.documents:
                yield f"{document.type} records arrive in files named like {document.names.of_part(0)}."
        yield (
            "A correction is the whole file again under the next suffix (a to z, then za to zz, then zza). "
            "Older files are kept. Suffixes never stand for parts."
        )


PARTNER = Lexer(
    title="Lexer",
    summary="Customers, products, purchases, returns and marketing events, by S3, SFTP or its upload API.",
    record_types={
        "purchase": RecordType("Purchases", schemas.PURCHASE),
        "return": RecordType("Returns", schemas.RETURN),
        "customer_record": RecordType("Customers", schemas.CUSTOMER),
        "product": RecordType("Products", schemas.PRODUCT),
        "email_subscribe": RecordType("E-mail subscriptions", schemas.EMAIL_SUBSCRIBE),
        "email_send": RecordType("E-mails sent", schemas.EMAIL_SEND),
        "email_open": RecordType("E-mails opened", schemas.EMAIL_OPEN),
        "email_click": RecordType("E-mail clicks", schemas.EMAIL_CLICK),
        "email_bounce": RecordType("E-mail bounces", schemas.EMAIL_BOUNCE),
        "sms_subscribe": RecordType("SMS subscriptions", schemas.SMS_SUBSCRIBE),
        "sms_send": RecordType("SMS sent", schemas.SMS_SEND),
        "sms_click": RecordType("SMS clicks", schemas.SMS_CLICK),
        "forget": RecordType("Requests to forget", schemas.FORGET, FORGET_CAVEAT),
    },
    routes=Registry(
        "route",
        files="feeds.partners.lexer.routes:Transfer",
        upload_api="feeds.partners.lexer.routes:UploadApi",
    ),
    naming="{specification_name}-{date:%Y%m%d}-{version}.json",
    correction=Correction.NEW_VERSION,
    starters=STARTERS,
    refund_type="return",
    forget_type="forget",
)
