"""Where pages keep what they have read from sources. It holds personal data, so it is kept only for an hour."""

import shutil
import time
from contextlib import suppress
from pathlib import Path

from feeds.actions.storage import scratch_root
from feeds.models import Customer

SECONDS_USED = 3600
SECONDS_KEPT = SECONDS_USED + 300  # so that none goes from under a page that has just found it


def folder_of(customer: Customer) -> Path:
    return scratch_root() / "samples" / str(customer.pk)


def is_fresh(path: Path, seconds: int = SECONDS_USED) -> bool:
    try:
        return time.time() - path.stat().st_mtime < seconds
    except FileNotFoundError:
        return False


def forget(customer: Customer) -> None:
    """Have the next look read the customer's sources again."""
    shutil.rmtree(folder_of(customer), ignore_errors=True)


def forget_old() -> None:
    for path in scratch_root().glob("samples/*/*"):
        if not is_fresh(path, SECONDS_KEPT):
            with suppress(OSError):
                shutil.rmtree(path) if path.is_dir() else path.unlink()
