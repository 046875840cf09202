"""Forms for settings that come in kinds, with what few people need folded away."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from django.forms import BoundField
from django.http import HttpRequest

from feeds.base.settings import Settings
from feeds.sources.base import Source
from feeds.views.forms import SecretField, SettingsForm


@dataclass(frozen=True)
class Tab:
    title: str
    url: str
    is_current: bool


class Folded:
    """A form whose everyday fields are shown: those up to the one after the last that is required or secret."""

    def __init__(self, form: SettingsForm[Any], shown: tuple[str, ...] | None = None) -> None:
        self.form = form
        if shown is None:
            own = [name for name in form.fields if name not in Source.model_fields]
            needed = [
                at
                for at, name in enumerate(own)
                if form.fields[name].required or isinstance(form.fields[name], SecretField)
            ]
            shown = tuple(own[: needed[-1] + 2] if needed else own)
        self.shown: list[BoundField] = [form[name] for name in shown if name in form.fields]
        self.folded: list[BoundField] = [field for field in form if field.name not in shown]

    @property
    def is_open(self) -> bool:
        return any(field.errors for field in self.folded)


class KindForm(Folded):
    """The settings of the kind that the URL names in `parameter`, or else of the present kind."""

    def __init__(
        self, request: HttpRequest, parameter: str, kinds: Mapping[str, Any], current: Settings | None
    ) -> None:
        present = getattr(current, "kind", None) or next(iter(kinds))
        self.kind = asked if (asked := request.GET.get(parameter, "")) in kinds else present
        self.tabs = [Tab(kinds[kind].title, _with(request, parameter, kind), kind == self.kind) for kind in kinds]
        data = request.POST if "save" in request.POST else None
        kept = current if self.kind == present else None
        super().__init__(
            SettingsForm(kinds[self.kind], data, current=kept, fixed={"kind": self.kind}, prefix=parameter)
        )


def _with(request: HttpRequest, parameter: str, value: str) -> str:
    query = request.GET.copy()
    query[parameter] = value
    return f"?{query.urlencode()}"
