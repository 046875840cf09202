"""The form of a source of any kind."""

from typing import Any, ClassVar

from django import forms
from django.http import HttpRequest

from feeds.base.settings import Json, Settings
from feeds.destinations import DESTINATIONS
from feeds.models import Customer, Source
from feeds.sources import SOURCES, base
from feeds.sources.databases.base import Database
from feeds.sources.shop import DETAILS, Shop
from feeds.views.forms import SecretField
from feeds.views.onboarding.fields import NameField
from feeds.views.onboarding.kinds import KindForm, chosen_kind


class Inbox(Settings):
    """Stands among the stores for having none."""

    title: ClassVar[str] = "The customer's inbox"
    kind: str


STORES: dict[str, Any] = {"inbox": Inbox} | {kind: DESTINATIONS[kind] for kind in DESTINATIONS if kind != "folder"}


class NameForm(forms.Form):
    name = NameField(help_text="What these rows are, such as Orders.")

    def __init__(self, customer: Customer, data: Any) -> None:
        super().__init__(data)
        self._customer = customer

    def clean_name(self) -> str:
        name: str = self.cleaned_data["name"]
        if Source.objects.filter(customer=self._customer, name=name).exists():
            raise forms.ValidationError("The customer has a source of this name already.")
        return name


class SourceForm(KindForm):
    def __init__(self, request: HttpRequest, current: base.Source | None) -> None:
        declaration = SOURCES[chosen_kind(request, "source", SOURCES, current)]
        # Types that were confirmed on an upload still hold when the source moves to where the data lives.
        fixed: Json = {"columns": current.columns} if current else {}
        if declaration is Shop:  # how rows are read does not concern it
            fixed = {name: field.default for name, field in base.Source.model_fields.items() if name != "kind"}
        self.store = None
        if "store" in declaration.model_fields:
            self.store = KindForm(request, "store", STORES, getattr(current, "store", None))
            is_remote = self.store.form.is_valid() and self.store.kind != "inbox"
            fixed["store"] = self.store.form.settings if is_remote else None
        super().__init__(request, "source", SOURCES, current, fixed)
        self.tabs = [tab for tab in self.tabs if Shop.title not in (tab.title, declaration.title)]
        if declaration is Shop:
            self.shown, self.folded = [self.form[name] for name in DETAILS], []
        if self.store:  # a server has a path too
            self.form.fields["path"].label = "Which files"
        self.is_database = issubclass(declaration, Database)
        if self.is_database:  # the login comes first, then the table, which can be browsed for
            login = [field for field in self.form if field.field.required or isinstance(field.field, SecretField)]
            last = ["table", "query"] if self.form["query"].value() else ["table"]
            self.shown = [*login, *(self.form[name] for name in last)]
            rest = [field for field in self.form if field not in self.shown]
            self.folded = sorted(rest, key=lambda field: (field.name != "query", field.name in Database.model_fields))

    def is_valid(self) -> bool:
        return self.form.is_valid() and (not self.store or self.store.form.is_valid())

    @property
    def has_errors(self) -> bool:
        return self.form.is_bound and not self.is_valid()
