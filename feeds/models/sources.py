from django.db import models

from feeds.models.credentials import Credential, source_owner
from feeds.models.customers import Customer, Owned
from feeds.models.fields import OrderedJSONField
from feeds.models.retiring import Retirable
from feeds.sources import SOURCES
from feeds.sources import base as sources


class Source(Owned, Retirable):
    name = models.SlugField(max_length=63)
    declared = OrderedJSONField()

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["customer", "name"], name="one_source_of_a_name")]

    def __str__(self) -> str:
        return self.name

    @classmethod
    def current(cls, customer: Customer) -> models.QuerySet["Source"]:
        return cls.objects.filter(customer=customer, retired_at=None)

    @property
    def kind_title(self) -> str:
        return SOURCES[self.declared["kind"]].title

    @property
    def settings(self) -> sources.Source:
        """With its secrets masked."""
        return SOURCES.build(self.declared)

    def settings_with_secrets(self) -> sources.Source:
        return SOURCES.build(Credential.reveal(self.customer, source_owner(self.name), self.declared))
