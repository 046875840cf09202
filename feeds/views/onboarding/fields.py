"""Form fields that several steps share."""

from typing import Any

from django import forms
from django.utils.text import slugify

from feeds.base.errors import Refused
from feeds.base.settings import Json, check_name
from feeds.definition.schema_text import parse_schema, refuse_large_schema, refuse_other_json


class SchemaField(forms.FileField):
    def clean(self, data: Any, initial: Any = None) -> Json | None:
        if not (file := super().clean(data, initial)):
            return None
        try:
            refuse_large_schema(file.size)
            refuse_other_json(schema := parse_schema(file.read(), file.name), file.name)
        except Refused as error:
            raise forms.ValidationError(str(error)) from None
        return schema


class NameField(forms.CharField):
    """People write `Media Agency`, and paths and commands get `media-agency`."""

    def clean(self, value: Any) -> str:
        given: str = super().clean(value)
        try:
            return given and check_name(slugify(given) or given)
        except ValueError as error:
            raise forms.ValidationError(str(error)) from None
