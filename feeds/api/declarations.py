"""Settings in requests. Their checks and their part of openapi.json come from their declarations."""

from typing import Any

from pydantic.json_schema import models_json_schema

from feeds.actions.audit import MASK
from feeds.base.errors import Invalid
from feeds.base.settings import Json, Settings, with_secrets
from feeds.definition.file import VARIABLE
from feeds.definition.settings import ConnectionDefinition, ConnectionSettings, Definition, FeedSettings
from feeds.destinations import DESTINATIONS
from feeds.partners import PARTNERS
from feeds.sources import SOURCES

PLACE = "#/components/schemas/Settings."


def takes(name: str) -> Json:
    """For an endpoint's `openapi_extra`: its body is the declaration of this name."""
    return {"requestBody": {"content": {"application/json": {"schema": {"allOf": [{"$ref": PLACE + name}]}}}}}


def gives(media_type: str) -> Json:
    """The same for a reply that is not JSON."""
    return {"responses": {200: {"content": {media_type: {}}}}}


def components() -> Json:
    routes = {(kind, route) for partner in PARTNERS.values() for kind, route in partner.routes.items()}
    families: dict[str, list[tuple[str, type[Settings]]]] = {
        "Source": list(SOURCES.items()),
        "Destination": list(DESTINATIONS.items()),
        "Route": sorted(routes, key=lambda pair: (pair[0], pair[1].__module__)),
    }
    declared: list[type[Settings]] = [Definition, ConnectionSettings, FeedSettings]
    declared += [one for kinds in families.values() for _, one in kinds]
    refs, found = models_json_schema([(one, "validation") for one in declared], ref_template=PLACE + "{model}")
    schemas: Json = found["$defs"]
    for family, kinds in families.items():
        options = [refs[one, "validation"] | {"properties": {"kind": {"const": kind}}} for kind, one in kinds]
        schemas[family] = {"anyOf": options}
    _add_short_forms(schemas)
    return {f"Settings.{name}": schema for name, schema in schemas.items()}


def _add_short_forms(schemas: Json) -> None:
    """What validators expand, and so the types do not show."""
    for one in (ConnectionSettings, ConnectionDefinition):
        schemas[one.__name__]["properties"]["route"]["anyOf"] = [{"type": "string"}, {"$ref": f"{PLACE}Route"}]
    for name in ("Node", "Document"):
        schemas[name]["properties"]["each"]["anyOf"].append({"$ref": f"{PLACE}Term"})
    for name in ("Term", "Moment", "Node"):
        schemas[name]["type"] = ["object", "string"]  # a column's name


def unmasked(body: Json, given: Settings, stored: Settings | None, place: tuple[str, ...] = ()) -> Json:
    """A secret that comes back masked stays as it is, unless a setting beside it would now send it elsewhere."""
    kept, secrets = stored.secrets() if stored else {}, {}
    for path, secret in given.secrets().items():
        *block, _ = steps = path.split(".")
        if VARIABLE.fullmatch(secret):
            raise Invalid(((*place, *steps), "The API reads no variables. Give the value itself."))
        if secret == MASK:
            if not stored or path not in kept or _inside(stored, block) != _inside(given, block):
                raise Invalid(((*place, *steps), "Give this secret again, because the settings beside it are new."))
            secrets[path] = kept[path]
    return with_secrets(body, secrets)


def _inside(settings: Settings, steps: list[str]) -> Any:
    found = settings.declared()
    for step in steps:
        found = found[step]
    return found
