import hashlib
import json

from django.db import models

from feeds.base.settings import Json, Settings, with_secrets
from feeds.models.customers import Customer, Owned
from feeds.models.fields import decrypt, encrypt


class Credential(Owned):
    """Secrets, filed under the very settings that they were entered with.

    So versions hold no secrets, a rotated key reaches every version that uses those settings, and a key entered
    for a new host is never sent to the old one.
    """

    owner = models.CharField(max_length=100)
    digest = models.CharField(max_length=64)
    encrypted = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["customer", "owner", "digest"], name="one_credential")]

    def __str__(self) -> str:
        return self.owner

    @classmethod
    def keep(cls, customer: Customer, owner: str, settings: Settings) -> None:
        if secrets := settings.secrets():
            place: Json = {"customer": customer, "owner": owner, "digest": digest_of(settings.declared())}
            cls.objects.update_or_create(**place, defaults={"encrypted": encrypt(secrets)})

    @classmethod
    def reveal(cls, customer: Customer, owner: str, declared: Json) -> Json:
        kept = cls.objects.filter(customer=customer, owner=owner, digest=digest_of(declared)).first()
        return with_secrets(declared, decrypt(kept.encrypted)) if kept else declared


def digest_of(declared: Json) -> str:
    return hashlib.sha256(json.dumps(declared, sort_keys=True).encode()).hexdigest()


def source_owner(name: str) -> str:
    return f"source/{name}"


def connection_owner(name: str) -> str:
    return f"connection/{name}"
