from typing import TYPE_CHECKING

from django.db import models

from feeds.models.connections import Connection
from feeds.models.customers import Owned
from feeds.models.fields import OrderedJSONField

if TYPE_CHECKING:  # slow to load, and no run needs it
    from feeds.definition.drafting.sketch import Sketch


class Draft(Owned):
    """A feed as someone is editing it. No run uses it until it is saved as the feed of its name."""

    connection = models.ForeignKey(Connection, models.CASCADE, related_name="drafts")
    name = models.SlugField(max_length=63)
    sketched = OrderedJSONField()
    base = OrderedJSONField(null=True)  # the feed's settings when the editing began; none for a new feed
    edited_by = models.CharField(max_length=254, blank=True)  # empty while it has only been opened

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["connection", "name"], name="one_draft_of_a_name")]

    def __str__(self) -> str:
        return f"{self.connection}/{self.name}"

    @property
    def sketch(self) -> "Sketch":
        from feeds.definition.drafting.sketch import Sketch

        return Sketch.model_validate(self.sketched)

    def keep(self, sketch: "Sketch") -> None:
        self.sketched = sketch.stored()
        self.save()
