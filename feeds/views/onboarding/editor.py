"""What the mapping editor's templates know about the document that is being edited."""

from contextlib import suppress
from functools import cached_property

from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string

from feeds.actions.onboarding import sampling
from feeds.base.errors import Refused
from feeds.definition.drafting.figures import Figure, open_figures
from feeds.definition.drafting.refunds import Refunds
from feeds.definition.drafting.sketch import Sketch, Slot
from feeds.models import Draft, Source
from feeds.views.onboarding.tree import Branch
from feeds.views.onboarding.widgets import EXPRESSION, options
from feeds.views.words import WINDOWS

DAY_TAKES = {
    "min": "Keep each record whole, on its first day",
    "max": "Keep each record whole, on its last day",
    "": "Each row on its own day",
}
SMALL_GROUP, LONG_MAPPING, VERY_LONG_MAPPING = 15, 30, 80
CHANGED = {"HX-Trigger": "mapping-changed"}


class Editor:
    def __init__(self, request: HttpRequest, draft: Draft, sketch: Sketch) -> None:
        self.draft, self.sketch, self.profile = draft, sketch, draft.connection.profile
        self.document = sketch.document(request.GET.get("document"))
        self.title = self.profile.title_of(self.document.type)
        self.query = f"?document={self.document.type}"
        self.window = WINDOWS[sketch.window]

    @property
    def record(self) -> Branch:
        return Branch.of_record(self.document, self.document.shape_for(self.profile))

    @cached_property
    def folds_up_to(self) -> int:
        """In a long mapping, groups of up to this many fields start closed."""
        return SMALL_GROUP if self.record.size > LONG_MAPPING else 0

    @cached_property
    def open_figures(self) -> list[Figure]:
        return open_figures(self.document, self.record.shape)

    @property
    def is_folded(self) -> bool:
        """A starter's mapping can run to many screens, and few people need to look into it."""
        return self.record.size > VERY_LONG_MAPPING and not self.open_figures

    @property
    def titles(self) -> list[tuple[str, str]]:
        return [(document.type, self.profile.title_of(document.type)) for document in self.sketch.documents]

    @property
    def refunds(self) -> Refunds:
        return Refunds(self.sketch, self.document, self.profile)

    @property
    def time(self) -> Slot | None:
        """What places a row in the feed's window."""
        if self.profile.is_companion(self.document.type):
            return None
        return {"day": self.document.day, "changes": self.document.changed}.get(self.sketch.window)

    @property
    def time_pick(self) -> object:
        return self.time and self.record.pick_of(
            self.time, "time", "The column of times", [("", "Choose…")], [EXPRESSION]
        )

    @property
    def day_takes(self) -> object:
        is_asked = self.sketch.window == "day" and self.document.keys and not self.document.is_unmapped
        return is_asked and options(self.document.day.take or "", ("", DAY_TAKES.items()))

    @cached_property
    def sources(self) -> list[Source]:
        return list(Source.current(self.draft.customer))

    @property
    def shops(self) -> list[Source]:
        """The shop's details, where the document's source reads them."""
        shops = [source for source in self.sources if source.declared["kind"] == "shop"]
        with suppress(Refused):
            behind = sampling.behind(self.draft.customer, self.document.source) if shops else []
            return [source for source in shops if source in behind]
        return []

    @property
    def record_type(self) -> object:
        return self.profile.record_types.get(self.document.type)

    @property
    def controls(self) -> object:
        return (
            self.record.controls,
            self.document.is_unmapped,
            self.document.source,
            self.time and self.time.origin,
            self.refunds.answer,
            self.record.figures,
        )

    def render(self, request: HttpRequest, template: str, **context: object) -> HttpResponse:
        html = render_to_string(f"onboarding/mapping/{template}.html", {"editor": self, **context}, request)
        return HttpResponse(html, headers=CHANGED if request.method == "POST" else None)
