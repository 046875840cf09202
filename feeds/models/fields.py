"""Columns that hold JSON as text."""

import base64
import hashlib
import json
from typing import TYPE_CHECKING, Any

from django.conf import settings
from django.db import models

from feeds.base.errors import Failure, Side

if TYPE_CHECKING:
    from cryptography.fernet import MultiFernet

    _TextField = models.TextField[Any, Any]
else:
    _TextField = models.TextField


class OrderedJSONField(_TextField):
    """PostgreSQL's jsonb sorts keys, and a mapping's order is the order of the record's fields."""

    def from_db_value(self, value: str | None, *_: object) -> Any:
        return None if value is None else json.loads(value)

    def to_python(self, value: Any) -> Any:
        return json.loads(value) if isinstance(value, str) else value

    def get_prep_value(self, value: Any) -> str | None:
        return None if value is None else json.dumps(value)

    def value_to_string(self, obj: models.Model) -> str:
        return json.dumps(self.value_from_object(obj))


def encrypt(value: object) -> str:
    return _cipher().encrypt(json.dumps(value).encode()).decode()


def decrypt(token: str) -> Any:
    from cryptography.fernet import InvalidToken

    try:
        return json.loads(_cipher().decrypt(token))
    except InvalidToken:
        fix = "Put the key that they were stored with in FEEDPORT_ENCRYPTION_KEYS, or enter them again."
        raise Failure(Side.FEEDPORT, "Stored credentials cannot be decrypted.", fix) from None


def _cipher() -> "MultiFernet":
    from cryptography.fernet import Fernet, MultiFernet

    digests = [hashlib.sha256(key.encode()).digest() for key in settings.ENCRYPTION_KEYS]
    return MultiFernet([Fernet(base64.urlsafe_b64encode(digest)) for digest in digests])
