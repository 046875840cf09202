"""A form for settings that come in kinds, with what few people need folded away."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from django.http import HttpRequest

from feeds.base.settings import Json, Settings
from feeds.sources.base import Source
from feeds.views.forms import SecretField, SettingsForm


@dataclass(frozen=True)
class Tab:
    title: str
    url: str
    is_current: bool


class KindForm:
    """The settings of the kind that the URL names in `parameter`, or else of the present kind."""

    def __init__(
        self,
        request: HttpRequest,
        parameter: str,
        kinds: Mapping[str, Any],
        current: Settings | None,
        fixed: Json | None = None,
    ) -> None:
        self.kind = chosen_kind(request, parameter, kinds, current)
        self.tabs = [Tab(kinds[kind].title, _with(request, parameter, kind), kind == self.kind) for kind in kinds]
        data = request.POST if "save" in request.POST else None
        kept = current if self.kind == getattr(current, "kind", None) else None
        fixed = {"kind": self.kind} | (fixed or {})
        self.form = SettingsForm(kinds[self.kind], data, current=kept, fixed=fixed, prefix=parameter)
        everyday = self._everyday() or (list(self.form.fields) if len(kinds) == 1 else [])
        self.shown = [self.form[name] for name in everyday]
        self.folded = [field for field in self.form if field.name not in everyday]

    def _everyday(self) -> list[str]:
        """Settings are declared with the commonest first, so these end just after the last required or secret one."""
        own = [(name, field) for name, field in self.form.fields.items() if name not in Source.model_fields]
        needed = [at for at, (_, field) in enumerate(own) if field.required or isinstance(field, SecretField)]
        return [name for name, _ in own[: needed[-1] + 2]] if needed else []

    @property
    def is_open(self) -> bool:
        return any(field.errors for field in self.folded)


def chosen_kind(request: HttpRequest, parameter: str, kinds: Mapping[str, Any], current: Settings | None) -> str:
    asked = request.GET.get(parameter, "")
    return asked if asked in kinds else getattr(current, "kind", None) or next(iter(kinds))


def _with(request: HttpRequest, parameter: str, value: str) -> str:
    query = request.GET.copy()
    query[parameter] = value
    return f"?{query.urlencode()}"
