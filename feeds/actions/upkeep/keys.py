"""Rotating the encryption key. Ciphertext is told by its form, so no list of columns needs keeping."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from django.apps import apps
from django.db import models, transaction
from django.db.models.functions import Cast

from feeds.actions.actor import Actor, Right
from feeds.actions.audit import audit
from feeds.base.errors import Failure
from feeds.models.fields import decrypt, encrypt

# Fernet's version byte and the top of its timestamp, then at least an IV, one block and a signature.
START = "gAAAAA"
CIPHERTEXT = re.compile(START + r"[\w-]{90,}={0,2}", re.ASCII)


@dataclass
class Rotation:
    rotated: int = 0
    unreadable: list[str] = field(default_factory=list)  # where there are values that no key opens


def rotate_keys(actor: Actor) -> Rotation:
    """Encrypt every stored secret again, with the first of the keys. It is safe to stop this and start again."""
    actor.require(Right.ADMINISTER)
    rotation = Rotation()
    for model, column in _text_columns():
        for pk in list(_holding_ciphertext(model, column).values_list("pk", flat=True)):
            _rotate(model._base_manager.filter(pk=pk), column, f"{model._meta.label}.{column} of row {pk}", rotation)
    audit(actor, "rotated", "the encryption key", None)
    return rotation


def holds_secrets() -> bool:
    return any(_holding_ciphertext(model, column).exists() for model, column in _text_columns())


@transaction.atomic
def _rotate(row: models.QuerySet[Any], column: str, place: str, rotation: Rotation) -> None:
    def again(found: re.Match[str]) -> str:
        try:
            secret = decrypt(found[0])
        except Failure:
            rotation.unreadable.append(place)
            return found[0]
        rotation.rotated += 1
        return encrypt(secret)

    for value in row.select_for_update().values_list(column, flat=True):
        row.update(**{column: json.loads(CIPHERTEXT.sub(again, json.dumps(value)))})


def _text_columns() -> Iterator[tuple[type[models.Model], str]]:
    for model in apps.get_models():
        for column in model._meta.concrete_fields:
            if isinstance(column, models.CharField | models.TextField | models.JSONField):
                yield model, column.name


def _holding_ciphertext(model: type[models.Model], column: str) -> models.QuerySet[Any]:
    return model._base_manager.alias(as_text=Cast(column, models.TextField())).filter(as_text__contains=START)
