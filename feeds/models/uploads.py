from django.db import models

from feeds.models.customers import Owned


class Upload(Owned):
    """A file that came into the inbox through Feedport, and so is Feedport's to clear away."""

    name = models.CharField(max_length=250)
    uploaded_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["customer", "name"], name="one_upload_of_a_name")]

    def __str__(self) -> str:
        return self.name
