"""The form for a source's settings."""

from typing import ClassVar

from django.http import HttpRequest

from feeds.base.settings import Settings
from feeds.destinations import DESTINATIONS
from feeds.sources import SOURCES
from feeds.sources.databases.base import Database
from feeds.views.forms import SecretField
from feeds.views.onboarding.kinds import KindForm


class Inbox(Settings):
    """Stands for no `store`."""

    title: ClassVar[str] = "Inbox"
    kind: str


class SourceForm(KindForm):
    """For a database, the login comes first, then the table, which can be browsed for. Files have a place."""

    def __init__(self, request: HttpRequest, current: Settings | None) -> None:
        super().__init__(request, "source", SOURCES, current)
        self.is_database = issubclass(SOURCES[self.kind], Database)
        if self.is_database:
            login = [field for field in self.form if field.field.required or isinstance(field.field, SecretField)]
            last = ["table", "query"] if self.form["query"].value() else ["table"]
            self.shown = [*login, *(self.form[name] for name in last)]
            rest = [field for field in self.form if field not in self.shown]
            self.folded = sorted(rest, key=lambda field: (field.name != "query", field.name in Database.model_fields))
        self.store = _store_form(request, current) if "store" in SOURCES[self.kind].model_fields else None
        if self.store and self.form.is_bound:
            place = self.store.form
            self.form.fixed["store"] = place.settings if place.is_valid() and self.store.kind != "inbox" else None
            if place.errors:
                self.form.add_error(None, "Correct the settings of the place where the files are.")


def _store_form(request: HttpRequest, current: Settings | None) -> KindForm:
    places = {"inbox": Inbox, **{kind: DESTINATIONS[kind] for kind in DESTINATIONS if kind != "folder"}}
    return KindForm(request, "store", places, getattr(current, "store", None))
