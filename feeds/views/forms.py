"""Forms in Bootstrap's dress, and forms made from declared settings."""

import re
from collections.abc import Collection
from types import NoneType, UnionType
from typing import Annotated, Any, Generic, Literal, TypeVar, Union, get_args, get_origin

from django import forms
from django.db.models import QuerySet
from django.forms.renderers import TemplatesSetting
from pydantic import SecretStr
from pydantic.fields import FieldInfo

from feeds.base.errors import FeedportError, Invalid
from feeds.base.settings import Json, Settings

S = TypeVar("S", bound=Settings)
ADDRESS_SETTINGS = re.compile(r"(\w+_)?(host|port|url)")
CAPITALS = {"id", "url", "arn", "acl", "kms", "api", "sql", "ssl", "tls", "aws", "sse", "http", "json"}


class BoundField(forms.BoundField):
    def build_widget_attrs(self, attrs: dict[str, Any], widget: forms.Widget | None = None) -> dict[str, Any]:
        widget = widget or self.field.widget
        if isinstance(widget, forms.CheckboxInput | forms.RadioSelect):
            style = "form-check-input"
        else:
            style = "form-select" if isinstance(widget, forms.Select) else "form-control"
        classes = [style, widget.attrs.get("class", ""), "is-invalid" if self.errors else ""]
        return {**super().build_widget_attrs(attrs, widget), "class": " ".join(filter(None, classes))}


class Renderer(TemplatesSetting):
    form_template_name = "parts/form.html"
    field_template_name = "parts/field.html"
    bound_field_class = BoundField


def offer(field: forms.Field, choices: "list[Any] | QuerySet[Any]") -> None:
    """Give a field the choices that depend on who is asking, or on what is stored."""
    if isinstance(choices, QuerySet):
        assert isinstance(field, forms.ModelChoiceField)
        field.queryset = choices
    else:
        assert isinstance(field, forms.ChoiceField)
        field.choices = choices


def show_error(form: forms.BaseForm, error: FeedportError) -> None:
    """Put each of an action's problems beside the field that it names, or else above the form."""
    for place, text in error.problems if isinstance(error, Invalid) else [((), str(error))]:
        form.add_error(next((str(step) for step in reversed(place) if step in form.fields), None), text)


class SettingsForm(forms.Form, Generic[S]):
    """A field for each plain setting of a class. Once it is valid, `settings` is the result.

    Pass `current` with its secrets: a secret that is left blank stays as it is, and so does each setting that the
    form does not show. `fixed` gives settings that the page decides, such as `kind`.
    """

    settings: S

    def __init__(
        self,
        declaration: type[S],
        data: Any = None,
        *,
        current: Settings | None = None,
        fixed: Json | None = None,
        only: Collection[str] | None = None,
        **options: Any,
    ) -> None:
        self._declaration, self._fixed = declaration, fixed or {}
        self._stored = current.declared_with_secrets() if current else {}
        super().__init__(data, **options)
        for name, info in declaration.model_fields.items():
            key = info.alias or name
            is_shown = key not in self._fixed and (only is None or key in only)
            if is_shown and (field := _field_for(key, info, self._stored)):
                self.fields[key] = field

    def clean(self) -> None:
        given = {key: value for key, value in self._stored.items() if key not in self.fields}
        for key, field in self.fields.items():
            value = self.cleaned_data.get(key)
            if value not in field.empty_values:
                given[key] = value
            elif isinstance(field, SecretField) and key in self._stored and not self._is_removed(key):
                given[key] = self._stored[key]
                if self._address_has_changed():  # or whoever edits the form could have the secret sent to them
                    self.add_error(key, "Enter this again, because the address has changed.")
        if not self.errors:
            try:
                self.settings = self._declaration.parse(given | self._fixed)
            except Invalid as error:
                show_error(self, error)

    def _is_removed(self, key: str) -> bool:
        return f"{self.add_prefix(key)}-remove" in self.data

    def _address_has_changed(self) -> bool:
        return any(ADDRESS_SETTINGS.fullmatch(key) for key in self.changed_data)


class SecretField(forms.CharField):
    is_removable = False


class ListField(forms.CharField):
    def prepare_value(self, value: object) -> object:
        return "\n".join(map(str, value)) if isinstance(value, list | tuple) else value

    def to_python(self, value: Any) -> Any:
        return [line.strip() for line in (value or "").splitlines() if line.strip()]


def label_of(key: str) -> str:
    words = " ".join(word.upper() if word in CAPITALS else word for word in key.split("_"))
    return words[:1].upper() + words[1:]


def _field_for(key: str, info: FieldInfo, stored: Json) -> forms.Field | None:
    kind, extra = _bare(info.annotation), info.json_schema_extra
    default = None if info.is_required() else info.get_default(call_default_factory=True)
    label = info.title or label_of(key)
    common: Json = {"label": label, "help_text": info.description or "", "required": info.is_required()}
    is_long = isinstance(extra, dict) and bool(extra.get("multiline"))
    if kind is SecretStr:
        return _secret_field(common, is_stored=key in stored, is_long=is_long)
    common["initial"] = stored.get(key, default)
    if kind is bool:
        common["required"] = False
        return forms.BooleanField(**common)
    if kind is int:
        return forms.IntegerField(**common)
    if kind in (str, float):
        widget = forms.Textarea({"rows": 6, "class": "font-monospace"}) if is_long else None
        return forms.CharField(**common, widget=widget)
    if get_origin(kind) is Literal:
        blank = [] if info.is_required() or default is not None else [("", "Not set")]
        return forms.ChoiceField(**common, choices=blank + _choices(kind), widget=forms.Select({"class": "w-auto"}))
    item = _bare(get_args(kind)[0]) if get_origin(kind) in (list, tuple) else None
    if get_origin(item) is Literal:
        return forms.MultipleChoiceField(**common, choices=_choices(item), widget=forms.CheckboxSelectMultiple)
    if item is str:
        common["help_text"] += " One on each line."
        return ListField(**common, widget=forms.Textarea({"rows": 3}))
    return None


def _secret_field(common: Json, *, is_stored: bool, is_long: bool) -> SecretField:
    attrs = {"autocomplete": "new-password", "placeholder": "Stored. Leave empty to keep it." if is_stored else ""}
    widget = _SecretArea(attrs | {"rows": "4"}) if is_long else forms.PasswordInput(attrs)
    field = SecretField(**common, widget=widget)
    field.required = common["required"] and not is_stored
    field.is_removable = is_stored and not common["required"]
    return field


class _SecretArea(forms.Textarea):
    def format_value(self, value: object) -> None:
        return None


def _choices(literal: object) -> list[tuple[str, str]]:
    return [(value, str(value).replace("_", " ")) for value in get_args(literal)]


def _bare(annotation: Any) -> Any:
    """A type without its validators and its `| None`."""
    if get_origin(annotation) is Annotated:
        return _bare(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        others = [option for option in get_args(annotation) if option is not NoneType]
        return _bare(others[0]) if len(others) == 1 else annotation
    return annotation
