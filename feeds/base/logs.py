"""Log lines that name the run they are about."""

import json
import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime

# Whoever holds one of these links can use it. Django logs the path of each request that it refuses.
LINK_TOKEN = re.compile(r"(/enter/|/password/reset/key/)[\w-]+")
_subject: ContextVar[dict[str, object] | None] = ContextVar("subject", default=None)


@contextmanager
def about(**subject: object) -> Iterator[None]:
    """Add these facts to every line that the block logs."""
    token = _subject.set(subject)
    try:
        yield
    finally:
        _subject.reset(token)


def _without_tokens(line: str) -> str:
    return LINK_TOKEN.sub(r"\1...", line)


class TextLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return _without_tokens(super().format(record))

    def formatMessage(self, record: logging.LogRecord) -> str:
        facts = "".join(f" {name}={value}" for name, value in (_subject.get() or {}).items())
        return f"{self.formatTime(record)} {record.levelname} {record.name}{facts}: {record.message}"


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            **(_subject.get() or {}),
        }
        if record.exc_info:
            line["traceback"] = self.formatException(record.exc_info)
        return _without_tokens(json.dumps(line))
