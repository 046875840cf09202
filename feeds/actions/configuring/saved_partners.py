"""Custom partners that staff have saved for other customers. Using one copies it, so later changes reach nobody."""

from django.db import transaction

from feeds.actions.actor import Actor, Right
from feeds.actions.audit import audit
from feeds.actions.configuring.names import check_new_name
from feeds.base.errors import Invalid, Refused, at, suggest
from feeds.base.settings import Json
from feeds.definition.frozen import narrow
from feeds.definition.settings import ConnectionDefinition, ConnectionSettings
from feeds.models import Connection, SavedPartner
from feeds.partners import PARTNERS


def can_be_saved(connection: Connection) -> bool:
    """Only a partner that Feedport knows nothing of is all settings."""
    return not PARTNERS[connection.partner].record_types


@transaction.atomic
def save_for_others(actor: Actor, connection: Connection, name: str, *, replace: bool = False) -> SavedPartner:
    actor.require(Right.CONFIGURE)
    check_new_name(name)
    if not can_be_saved(connection):
        raise Refused("Every customer can use this partner already.")
    if not replace and SavedPartner.objects.filter(name=name).exists():
        raise Invalid((("name",), "A saved partner has this name. Choose another, or replace it."))
    stored = {"declared": _shareable(connection), "saved_by": actor.name}
    saved, _ = SavedPartner.objects.update_or_create(name=name, defaults=stored)
    audit(actor, "saved the custom partner", name, None)
    return saved


@transaction.atomic
def remove_saved(actor: Actor, saved: SavedPartner) -> None:
    actor.require(Right.CONFIGURE)
    audit(actor, "removed the saved partner", saved, None)
    saved.delete()


def with_saved(given: ConnectionDefinition) -> ConnectionSettings:
    """A definition's connection, with what its `saved` partner fills in."""
    own = narrow(given, ConnectionSettings)
    if not given.saved:
        return own
    with at("saved"):
        saved = SavedPartner.objects.filter(name=given.saved).first()
        if not saved:
            names = SavedPartner.objects.values_list("name", flat=True)
            raise Refused(f"There is no saved partner '{given.saved}'.", suggest(given.saved, names))
        route = saved.declared["route"] | given.route.model_dump(mode="json", exclude_unset=True)
        chosen = {"route": route, "naming": own.naming or saved.declared["naming"]}
        return as_saved(saved, own, chosen | {"schemas": saved.declared["schemas"] | own.schemas})


def as_saved(saved: SavedPartner, current: ConnectionSettings, instead: Json | None = None) -> ConnectionSettings:
    """A connection's settings, with the saved partner's rules in place of its own."""
    if current.partner != saved.declared["partner"]:
        raise Refused(f"'{saved}' goes with `partner: {saved.declared['partner']}`.")
    schemas = {"schemas": current.schemas | saved.declared["schemas"]}
    declared = current.declared_with_secrets()
    return ConnectionSettings.parse(declared | saved.declared | schemas | (instead or {}))


def _shareable(connection: Connection) -> Json:
    """The contract, wherever it was written down, and nothing of the customer's sources, mappings or destination."""
    settings = connection.settings
    feeds = [feed.settings for feed in connection.current_feeds()]
    namings = {feed.naming or settings.naming for feed in feeds} or {settings.naming}
    sizes = {feed.part_size or settings.profile.part_size for feed in feeds} or {settings.profile.part_size}
    if len(namings) > 1 or len(sizes) > 1:
        raise Refused("The feeds differ in their names or part sizes.", "Give them the same ones first.")
    documents = [document for feed in feeds for document in feed.documents]
    schemas = settings.schemas | {document.type: document.own_schema for document in documents if document.own_schema}
    if not schemas:
        raise Refused("There is no schema to save yet.", "Add a record type first.")
    route = settings.route.declared() | {"part_size": sizes.pop()}
    return {"partner": settings.partner, "route": route, "naming": namings.pop(), "schemas": schemas}
