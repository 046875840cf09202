"""Form fields that several steps share."""

import json
from typing import Any

from django import forms

from feeds.base.settings import Json, check_name
from feeds.definition.checks import MAX_SCHEMA_SIZE


class SchemaField(forms.FileField):
    def clean(self, data: Any, initial: Any = None) -> Json | None:
        if not (file := super().clean(data, initial)):
            return None
        if file.size > MAX_SCHEMA_SIZE:
            raise forms.ValidationError(f"The schema is over {MAX_SCHEMA_SIZE // 10**6} MB.")
        try:
            schema = json.loads(file.read())
        except (ValueError, RecursionError) as error:
            raise forms.ValidationError(f"{file.name} is not a JSON file: {error}.") from None
        if not isinstance(schema, dict) or not {"properties", "$ref", "$schema", "allOf", "anyOf", "oneOf"} & set(
            schema
        ):
            raise forms.ValidationError(f"{file.name} is JSON, but not the JSON Schema of a record.")
        return schema


class NameField(forms.CharField):
    def validate(self, value: str) -> None:
        super().validate(value)
        try:
            if value:
                check_name(value)
        except ValueError as error:
            raise forms.ValidationError(str(error)) from None
