"""Settings are declared once, as pydantic models. Forms, the definition file and the API read those.

A field's `description` is its help text, and a field of type `Secret` is a secret.
"""

import re
from collections.abc import Iterator, Mapping
from importlib import import_module
from pathlib import PurePosixPath
from typing import Annotated, Any, Generic, Self, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, SecretStr, ValidationError, model_validator
from pydantic_core import ErrorDetails, InitErrorDetails

from feeds.base.errors import Invalid, suggest

T = TypeVar("T")
S = TypeVar("S", bound="Settings")
Json = dict[str, Any]


class Settings(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        coerce_numbers_to_str=True,
        defer_build=True,  # a command pays only for the settings that it reads
        hide_input_in_errors=True,  # the input may be a secret
        serialize_by_alias=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: object) -> object:
        if isinstance(given, dict):
            known = [field.alias or name for name, field in cls.model_fields.items()]
            for key in given:
                if key not in known:
                    raise ValueError(f"'{key}' is not a setting here. {suggest(str(key), known)}")
        return given

    @classmethod
    def parse(cls, given: object) -> Self:
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            raise Invalid(*((found["loc"], _plain_words(found)) for found in error.errors())) from None

    def declared(self) -> Json:
        """What differs from the defaults, as JSON. Secrets are masked."""
        return self.model_dump(mode="json", exclude_defaults=True)

    def declared_with_secrets(self) -> Json:
        """For making changed settings from these. It must not be stored or shown."""
        return with_secrets(self.declared(), self.secrets())

    def secrets(self) -> dict[str, str]:
        """Each secret under its dotted path."""
        return dict(_find_secrets(self, ""))


def _plain_words(error: ErrorDetails) -> str:
    if error["type"] == "value_error":
        return str(error["ctx"]["error"])
    if error["type"] in ("dict_type", "model_type"):
        return "Give settings here, as `name: value` lines."
    if error["type"] in ("too_short", "string_too_short"):
        return "This must not be empty."
    return {
        "missing": "This is required.",
        "list_type": "Give a list here, with '- ' before each entry.",
    }.get(error["type"], f"{error['msg'].replace('Input should', 'This must')}.")


def _find_secrets(settings: Settings, prefix: str) -> Iterator[tuple[str, str]]:
    for name, value in settings:
        if isinstance(value, SecretStr):
            yield prefix + name, value.get_secret_value()
        elif isinstance(value, Settings):
            yield from _find_secrets(value, f"{prefix}{name}.")


def with_secrets(declared: Json, secrets: Mapping[str, str]) -> Json:
    """A copy of `declared` with a value at each secret's dotted path."""
    filled = dict(declared)
    for path, secret in secrets.items():
        name, _, rest = path.partition(".")
        filled[name] = with_secrets(filled[name], {rest: secret}) if rest else secret
    return filled


class Registry(Mapping[str, T], Generic[T]):
    """Names to `module:attribute`, imported on first use so that no run loads clients it does not need."""

    def __init__(self, noun: str, **places: str) -> None:
        self.noun = noun
        self._places = places

    def __getitem__(self, name: str) -> T:
        module, _, attribute = self._places[name].partition(":")
        entry: T = getattr(import_module(module), attribute)
        return entry

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)

    def choose(self, name: object) -> T:
        """Look up a name that a person gave."""
        if not isinstance(name, str) or name not in self._places:
            problem = f"There is no {self.noun} '{name}'." if name else f"Name the {self.noun}."
            raise ValueError(f"{problem} {suggest(str(name), self)}")
        return self[name]

    def build(self: "Registry[type[S]]", given: object) -> "S":
        """Settings of the kind that `given` names."""
        if isinstance(given, Settings):
            given = given.declared_with_secrets()
        if not isinstance(given, dict):
            raise ValueError(f"Give settings here, starting with `kind`: one of {', '.join(self)}.")
        try:
            kind = self.choose(given.get("kind"))
        except ValueError as error:
            found = InitErrorDetails(type="value_error", loc=("kind",), input=None, ctx={"error": error})
            raise ValidationError.from_exception_data(self.noun, [found]) from None
        return kind.model_validate(given)


def check_relative_path(path: str) -> str:
    if path.startswith("/") or ".." in PurePosixPath(path).parts:
        raise ValueError("Give a path inside the folder: no leading '/' and no '..'.")
    if "\\" in path or not path.isprintable():
        raise ValueError("Separate folders with '/', and use no control characters.")
    return path


def _check_secret(secret: SecretStr) -> SecretStr:
    if not secret.get_secret_value().strip():
        raise ValueError("This must not be empty.")
    return secret


def shaped(pattern: str, what: str) -> AfterValidator:
    """Text that must match a pattern. The message says `what` to give, and does not show the pattern."""

    def check(text: str) -> str:
        if not re.fullmatch(pattern, text, re.ASCII):
            raise ValueError(f"Give {what}.")
        return text

    return AfterValidator(check)


def check_name(name: str) -> str:
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,62}", name):
        raise ValueError(f"'{name}' cannot be a name. Use up to 63 lower-case letters, digits, '-' and '_'.")
    return name


Name = Annotated[str, AfterValidator(check_name)]
# Clients take a blank secret as leave to use the host's own identity.
Secret = Annotated[SecretStr, AfterValidator(_check_secret)]
RelativePath = Annotated[str, AfterValidator(check_relative_path)]
