from django.db import models

from feeds.models.fields import OrderedJSONField


class SavedPartner(models.Model):
    """A custom partner's schemas, names and rules, for staff to copy. It belongs to no customer."""

    name = models.SlugField(max_length=63, unique=True)
    declared = OrderedJSONField()  # connection settings, with no destination or reader
    saved_by = models.CharField(max_length=254)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name
