"""Lexer's record types, as the Draft 7 that it validates with. No field admits null."""

from feeds.base.settings import Json

EMAIL_PATTERN = r"^[A-Za-z0-9_.+-]+@[A-Za-z0-9-]+\.[A-Za-z0-9.-]+$"
ID_TYPES = ("sku", "upc", "product_id")
CHANNELS = ("physical", "ecommerce")
EMAIL_STATUSES = ("subscribed", "unsubscribed", "transactional", "undeliverable")
OLD_LINK_TYPES = ("email", "email_sha256", "customer_id", "mobile", "engage.id", "external_id", "email_md5")


def _typed(kind: str, description: str, **rules: object) -> Json:
    return {"type": kind, "description": description, **rules}


def _text(description: str, **rules: object) -> Json:
    return _typed("string", description, **rules)


def _time(description: str) -> Json:
    return _text(description, format="date-time")


def _choice(description: str, *choices: str) -> Json:
    return _text(description, enum=list(choices))


def _list(description: str, items: Json) -> Json:
    return _typed("array", description, items=items)


def _object(description: str, required: str = "", /, **fields: Json) -> Json:
    return _typed("object", description, required=required.split(), properties=fields)


def _record(description: str, required: str = "", /, **fields: Json) -> Json:
    return {"$schema": "http://json-schema.org/draft-07/schema#"} | _object(description, required, **fields)


def _link_by(required: str, **fields: Json) -> Json:
    return {"required": required.split(), "properties": fields, "additionalProperties": False}


EMAIL = _text("An e-mail address, in ASCII with no spaces around it.", pattern=EMAIL_PATTERN)
SYSTEM = _text("The system that the id comes from.")
LINK = _typed(
    "object",
    "Who this is about. Give exactly one kind of identifier.",
    anyOf=[
        _link_by("email", email=EMAIL),
        _link_by("email_sha256", email_sha256=_text("The SHA-256 of the lower-cased address, in hex.")),
        _link_by("email_md5", email_md5=_text("The MD5 of the lower-cased address, in hex.")),
        _link_by("customer_id", customer_id=_text("The shop's id for the person."), system_name=SYSTEM),
        _link_by("mobile", mobile=_text("Digits only, with the country code first.")),
        _link_by("external_id system_name", external_id=_text("Another system's id."), system_name=SYSTEM),
        _link_by(
            "link_type link_value",
            link_type=_choice("Deprecated.", *OLD_LINK_TYPES),
            link_value=_text("Deprecated.", minLength=1),
            id_type=_text("Deprecated."),
        ),
    ],
)
CUSTOM_FIELDS = _typed("object", "Fields of your own. A dataset can be set up to take only some.")

CUSTOMER = _record(
    "One person.",
    "link",
    link=LINK,
    email=EMAIL,
    email_sha256=_text("The SHA-256 of the trimmed, lower-cased address, in hex."),
    mobile=_text("With the country code, and no spaces or punctuation."),
    customer_id=_text("The shop's id for the person."),
    first_name=_text("Given name."),
    last_name=_text("Family name."),
    gender=_text("Free text."),
    customer_type=_text("Free text, such as retail or trade."),
    date_of_birth=_text("The day of birth.", format="date"),
    address_1=_text("The address's first line."),
    address_2=_text("The address's second line."),
    city=_text("Town or city."),
    state=_text("State or region."),
    postcode=_text("Postcode."),
    zip=_text("ZIP code."),
    country=_text("The country's name."),
    employee_flag=_typed("boolean", "Whether the person works for the shop."),
    custom_fields=CUSTOM_FIELDS,
)

PRODUCT = _record(
    "One product. The id that `product_reference_type` names must be there.",
    product_id=_text("The shop's id for the product."),
    sku=_text("The stock-keeping code."),
    upc=_text("The bar code."),
    product_reference_type=_choice("Which id order lines refer to. By default, product_id.", *ID_TYPES),
    name=_text("The product's name."),
    description=_text("What it is."),
    brand=_text("Its brand."),
    size=_text("Its size."),
    color=_text("Its colour."),
    url=_text("Its page."),
    price=_typed("number", "Its price, in major units."),
    options=_typed(
        "object", "Groupings, such as category.", additionalProperties={"type": "array", "items": {"type": "string"}}
    ),
    images=_list(
        "Its pictures.", _text("A web address.", format="uri", pattern="^[Hh][Tt][Tt][Pp][Ss]?://", maxLength=2083)
    ),
    availability=_object(
        "Whether it is on sale.",
        "available",
        available=_typed("boolean", "On sale anywhere."),
        channels_availability=_list(
            "By channel.",
            _object(
                "One channel.",
                "type available",
                type=_choice("The channel.", *CHANNELS),
                available=_typed("boolean", "On sale there."),
                published_at=_time("When it went on sale."),
                unpublished_at=_time("When it was withdrawn."),
            ),
        ),
    ),
    inventory=_object(
        "Its stock.",
        id=_text("The stock record's id."),
        source=_text("Where the figures come from."),
        quantity=_typed("integer", "How many are in stock."),
        cost=_typed("number", "What one costs the shop.", minimum=0),
        backorder_allowed=_typed("boolean", "Whether it sells when out of stock."),
        tracked=_typed("boolean", "Whether its stock is counted."),
        updated_at=_time("When it was counted."),
    ),
) | {
    # Lexer's Python models hold products to this, though its JSON Schema does not.
    "allOf": [
        {
            "if": {
                "properties": {"product_reference_type": {"const": name}},
                "required": [] if name == "product_id" else ["product_reference_type"],
            },
            "then": {"required": [name]},
        }
        for name in ID_TYPES
    ]
}

PRODUCT_REFERENCE = _object(
    "The product.",
    "id id_type",
    id=_text("The product's code."),
    id_type=_choice("Which kind of code that is.", *ID_TYPES),
    dataset_id=_text("The Lexer dataset that holds the product."),
)
COORDINATE = _object(
    "Its place on the map.",
    "latitude longitude",
    latitude=_typed("number", "Degrees north.", minimum=-90, exclusiveMaximum=90),
    longitude=_typed("number", "Degrees east.", minimum=-180, exclusiveMaximum=180),
)
TRANSACTION = {
    "link": LINK,
    "action_at": _time("When it happened."),
    "type": _choice("In a shop or online.", *CHANNELS),
    "currency": _text("An ISO 4217 code, such as GBP."),
    "adjustments": _list(
        "Changes to the whole order's price.",
        _object(
            "One change.",
            "price_adjustment",
            price_adjustment=_typed("number", "Negative for a reduction."),
            adjusted_at=_time("When it was made."),
            reason=_text("Why."),
        ),
    ),
    "store": _object(
        "Where it happened.",
        "type name",
        type=_choice("`online` is deprecated.", *CHANNELS, "concession", "outlet", "online"),
        name=_text("The store's name."),
        store_id=_text("The store's id."),
        location=_object("Where it is.", name=_text("The place's name."), coordinate=COORDINATE),
    ),
    "custom_fields": CUSTOM_FIELDS,
}
PURCHASE = _record(
    "One order.",
    "link action_at type purchase_id products",
    purchase_id=_text("The order's number."),
    products=_list(
        "The order's lines.",
        _object(
            "One line.",
            "quantity price_paid",
            quantity=_typed("integer", "How many were bought.", minimum=1),
            price_paid=_typed("number", "The line's total, as far as Lexer's samples show.", minimum=0),
            product_reference=PRODUCT_REFERENCE,
            full_price=_typed("number", "The price before any discount."),
            discount=_typed("number", "The discount."),
        ),
    ),
    **TRANSACTION,
    payment_types=_list(
        "How it was paid.",
        _object("One payment.", "name", name=_text("Its method."), total=_typed("number", "Its amount.")),
    ),
)
RETURN = _record(
    "One return.",
    "link action_at type return_id products",
    return_id=_text("The return's number."),
    products=_list(
        "What came back.",
        _object(
            "One line.",
            "quantity price_paid",
            quantity=_typed("integer", "How many came back, as a negative number.", maximum=-1),
            price_paid=_typed("number", "The line's refund, as a negative number.", maximum=0),
            product_reference=PRODUCT_REFERENCE,
        ),
    ),
    **TRANSACTION,
)


def _event(description: str, id_field: str, **fields: Json) -> Json:
    return _record(
        description,
        f"link action_at {id_field} {'status' if 'status' in fields else ''}",
        link=LINK,
        action_at=_time("When it happened."),
        **{id_field: _text("The id of this one event.")},
        list=_object("The mailing list.", "id name", id=_text("The list's id."), name=_text("The list's name.")),
        **fields,
    )


MAILBOX = _object("An address.", "email", email=EMAIL, name=_text("Its owner's name."))
PHONE = _object("A phone.", number=_text("Its number."), name=_text("Its owner's name."))
BY_EMAIL, BY_SMS = {"from": MAILBOX, "to": MAILBOX}, {"from": PHONE, "to": PHONE}
CAMPAIGN, BODY = _text("The campaign's id."), _text("The message.")

EMAIL_SUBSCRIBE = _event("A change of consent.", "email_id", status=_choice("The new status.", *EMAIL_STATUSES))
EMAIL_SEND = _event(
    "An e-mail was sent.", "email_id", campaign_id=CAMPAIGN, **BY_EMAIL, subject=_text("Its subject."), body=BODY
)
EMAIL_OPEN = _event("An e-mail was opened.", "email_id", campaign_id=CAMPAIGN, **BY_EMAIL)
EMAIL_CLICK = _event(
    "A link in an e-mail was followed.",
    "email_id",
    campaign_id=CAMPAIGN,
    **BY_EMAIL,
    clicked_link=_object("The link.", name=_text("Its text."), url=_text("Its address.")),
)
EMAIL_BOUNCE = _event("An e-mail bounced.", "email_id", **BY_EMAIL)
SMS_SUBSCRIBE = _event(
    "A change of consent.",
    "sms_id",
    status=_choice("The new status.", *EMAIL_STATUSES, "list_subscribed", "list_unsubscribed"),
)
SMS_SEND = _event("A text message was sent.", "sms_id", campaign_id=CAMPAIGN, **BY_SMS, body=BODY)
SMS_CLICK = _event("A link in a text message was followed.", "sms_id", campaign_id=CAMPAIGN, **BY_SMS)
FORGET = _record("A request to forget one person.", "link", link=LINK)
