from django.db import models

from feeds.base.errors import Refused


class Retirable(models.Model):
    """Retired rather than deleted, so that its history stays."""

    retired_at = models.DateTimeField(null=True)

    class Meta:
        abstract = True

    @property
    def is_retired(self) -> bool:
        return self.retired_at is not None

    def refuse_if_retired(self) -> None:
        if self.is_retired:
            raise Refused(f"{self} is retired.", "Bring it back first.")
