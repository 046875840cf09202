"""What partners there are, and a connection's way to Live."""

from django.http import Http404
from ninja import Router, Schema

from feeds.actions.actor import Right
from feeds.actions.configuring import saved_partners, stages
from feeds.actions.onboarding import sampling
from feeds.api import shapes
from feeds.api.guards import CONNECTION, SOURCE, Request, connection_at, needs, source_at
from feeds.base.settings import Json
from feeds.models import Connection
from feeds.partners import PARTNERS
from feeds.partners.rules import Item

router = Router(tags=["Going live"])


class Partner(Schema):
    name: str
    title: str
    summary: str
    routes: list[str]
    record_types: list[str]


@router.get("/partners", response=list[Partner])
@needs(Right.CONFIGURE)
def list_partners(request: Request) -> list[Partner]:
    return [
        Partner(name=name, title=one.title, summary=one.summary, routes=[*one.routes], record_types=[*one.record_types])
        for name, one in PARTNERS.items()
    ]


@router.get("/partners/{partner}/schemas/{record_type}", response=Json)
@needs(Right.CONFIGURE)
def get_schema(request: Request, partner: str, record_type: str) -> Json:
    """The JSON Schema that records of this type must meet."""
    try:
        return PARTNERS[partner].record_types[record_type].schema
    except KeyError:
        raise Http404 from None


@router.post(SOURCE + "/survey", response=Json)
@needs(Right.CONFIGURE)
def survey_source(request: Request, customer: str, source: str) -> Json:
    """Read the source, and give its first rows with the column types and day column that Feedport proposes."""
    return sampling.survey_of(request.actor, source_at(customer, source))


class SavedName(Schema):
    name: str
    replace: bool = False


@router.post(CONNECTION + "/save-partner", response={204: None})
@needs(Right.CONFIGURE)
def save_partner(request: Request, customer: str, connection: str, body: SavedName) -> None:
    """Keep a custom partner's rules and schemas, for other connections to name as `saved`."""
    saved_partners.save_for_others(request.actor, connection_at(customer, connection), body.name, replace=body.replace)


@router.get(CONNECTION + "/checklist", response=list[shapes.Item])
@needs(Right.CONFIGURE)
def get_checklist(request: Request, customer: str, connection: str) -> list[Item]:
    return stages.checklist(connection_at(customer, connection))


class Confirmation(Schema):
    confirmed_by: str


@router.post(CONNECTION + "/confirm", response=shapes.Connection)
@needs(Right.CONFIGURE)
def confirm(request: Request, customer: str, connection: str, body: Confirmation) -> Connection:
    """Record who at the partner confirmed the test files."""
    stages.record_confirmation(request.actor, found := connection_at(customer, connection), body.confirmed_by)
    return found


@router.post(CONNECTION + "/go-live", response=shapes.Connection)
@needs(Right.CONFIGURE)
def go_live(request: Request, customer: str, connection: str) -> Connection:
    """Answers 409, and says what is missing, unless the checklist is met."""
    stages.go_live(request.actor, found := connection_at(customer, connection))
    return found


@router.post(CONNECTION + "/pause", response=shapes.Connection)
@needs(Right.CONFIGURE)
def pause(request: Request, customer: str, connection: str) -> Connection:
    stages.pause(request.actor, found := connection_at(customer, connection))
    return found


@router.post(CONNECTION + "/resume", response=shapes.Connection)
@needs(Right.CONFIGURE)
def resume(request: Request, customer: str, connection: str) -> Connection:
    """The schedule catches up on the days of the pause."""
    stages.resume(request.actor, found := connection_at(customer, connection))
    return found
