"""A form for settings that come in kinds, with what few people need folded away."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from django.http import HttpRequest

from feeds.base.settings import Json, Settings
from feeds.sources.base import Source
from feeds.views.forms import SecretField, SettingsForm

LONGEST_GAP = 4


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
        """What is required or secret, and what is declared among or just after the first few of those."""
        own = [(name, field) for name, field in self.form.fields.items() if name not in Source.model_fields]
        needed = [at for at, (_, field) in enumerate(own) if field.required or isinstance(field, SecretField)]
        if not needed:
            return []
        last = next((at for at, following in pairwise(needed) if following - at > LONGEST_GAP), needed[-1])
        return [name for at, (name, _) in enumerate(own) if at <= last + 1 or at in needed]

    @property
    def is_open(self) -> bool:
        return any(field.errors for field in self.folded)


def chosen_kind(request: HttpRequest, parameter: str, kinds: Mapping[str, Any], current: Settings | None) -> str:
    wishes = (request.GET.get(parameter, ""), getattr(current, "kind", ""), *kinds)
    return next(kind for kind in wishes if kind in kinds)


def _with(request: HttpRequest, parameter: str, value: str) -> str:
    query = request.GET.copy()
    query[parameter] = value
    return f"?{query.urlencode()}"
