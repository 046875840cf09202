"""Quantities as people write them. Each is stored as its text, and read through its function."""

import re
from collections.abc import Callable
from datetime import time, timedelta
from decimal import Decimal
from typing import Annotated
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

from pydantic import AfterValidator

from feeds.base.errors import suggest

BYTES = {"b": 1, "kb": 10**3, "mb": 10**6, "gb": 10**9, "kib": 2**10, "mib": 2**20, "gib": 2**30}
SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


def to_bytes(text: str) -> int:
    match = re.fullmatch(r"(\d{1,13}(?:\.\d+)?) ?([kmg]i?b|b)?", text.strip().lower())
    size = int(Decimal(match[1]) * BYTES[match[2] or "b"]) if match else 0
    if size < 1:
        raise ValueError(f"'{text}' is not a size. Write it like 100MB.")
    return size


def to_duration(text: str) -> timedelta:
    if not (match := re.fullmatch(r"(\d{1,5}) ?([smhd])", text.strip().lower())):
        raise ValueError(f"'{text}' is not a length of time. Write it like 15m, 2h or 1d.")
    return timedelta(seconds=int(match[1]) * SECONDS[match[2]])


def to_share(text: str) -> Decimal:
    match = re.fullmatch(r"(\d{1,3}(?:\.\d+)?) ?%|0", text.strip())
    if not match or Decimal(match[1] or 0) > 100:
        raise ValueError(f"'{text}' is not a share. Write it like 1%.")
    return Decimal(match[1] or 0) / 100


def to_clock(text: str) -> time:
    if not (match := re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)(:00)?", text.strip())):
        raise ValueError(f"'{text}' is not a time of day. Write it like 05:00 or 17:30.")
    return time(int(match[1]), int(match[2]))


def to_zone(text: str) -> ZoneInfo:
    try:
        return ZoneInfo(text)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError(f"'{text}' is not a time zone. {suggest(text, sorted(available_timezones()))}") from None


def _readable_by(read: Callable[[str], object]) -> AfterValidator:
    def check(text: str) -> str:
        read(text)
        return text

    return AfterValidator(check)


Size = Annotated[str, _readable_by(to_bytes)]
Duration = Annotated[str, _readable_by(to_duration)]
Share = Annotated[str, _readable_by(to_share)]
Clock = Annotated[str, _readable_by(to_clock)]
Zone = Annotated[str, _readable_by(to_zone)]
