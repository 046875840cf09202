"""Every environment variable that Feedport reads, and the home folder."""

import json
import os
import secrets
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from ipaddress import IPv4Network, IPv6Network, ip_network
from pathlib import Path
from typing import Any, Generic, TypeVar
from urllib.parse import urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured

T = TypeVar("T")
MIN_KEY_LENGTH = 32
KEYS_FILE = "keys.json"
DATABASE_FILE = "feedport.sqlite3"
PRIVATE_FOLDERS = ("scratch", "cache", "broker")  # the archive's files are private one by one


@dataclass(frozen=True)
class Variable(Generic[T]):
    name: str
    parse: Callable[[str], T]
    default: str
    help: str

    @property
    def is_set(self) -> bool:
        return bool(os.environ.get(self.name))

    def read(self) -> T:
        try:
            return self.parse(os.environ.get(self.name) or self.default)
        except (ValueError, KeyError, ImproperlyConfigured):
            # Without the value, which may hold a password.
            raise ImproperlyConfigured(f"{self.name} cannot be used. {self.help}") from None


def _list(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]


def _keys(text: str) -> list[str]:
    if any(len(key) < MIN_KEY_LENGTH for key in _list(text)):
        raise ValueError
    return _list(text)


def _networks(text: str) -> tuple[IPv4Network | IPv6Network, ...]:
    return tuple(ip_network(network, strict=False) for network in _list(text))


def _url(*schemes: str) -> Callable[[str], str]:
    def check(text: str) -> str:
        parts = urlsplit(text)
        if text and (parts.scheme not in schemes or parts.port == 0):
            raise ValueError
        return text.rstrip("/")

    return check


def _database(text: str) -> dict[str, Any]:
    url = _url("postgres", "postgresql", "sqlite")(text)
    return dict(environ.Env.db_url_config(url)) if url else {}


def _email(text: str) -> dict[str, Any]:
    url = _url("smtp", "smtps", "smtp+tls", "smtp+ssl")(text)
    return dict(environ.Env.email_url_config(url)) if url else {}


def _seconds(text: str) -> float:
    if not 0 < float(text) <= 3600:
        raise ValueError
    return float(text)


def _positive(text: str) -> float:
    if not 0 < float(text) < 10**9:
        raise ValueError
    return float(text)


def _days(text: str) -> timedelta | None:
    return None if text == "never" else timedelta(days=min(_positive(text), 36500))


def _one_of(*choices: str) -> Callable[[str], str]:
    return lambda text: choices[choices.index(text.lower())]


def _token(text: str) -> str:
    if 0 < len(text) < MIN_KEY_LENGTH:
        raise ValueError
    return text


HOME = Variable(
    "FEEDPORT_HOME",
    lambda text: Path(text).expanduser().resolve(),
    "~/.feedport",
    "The folder for the inbox, outbox, archive and scratch files, and for SQLite and generated keys.",
)
DATABASE = Variable("DATABASE_URL", _database, "", "A PostgreSQL address, as postgres://user:password@host/name.")
REDIS = Variable("REDIS_URL", _url("redis", "rediss"), "", "A Redis address, as redis://:password@host:6379/0.")
SECRET_KEYS = Variable(
    "FEEDPORT_SECRET_KEY",
    _keys,
    "",
    f"Signs sessions and links: at least {MIN_KEY_LENGTH} random characters.",
)
ENCRYPTION_KEYS = Variable(
    "FEEDPORT_ENCRYPTION_KEYS",
    _keys,
    "",
    f"Encrypts stored credentials: keys of at least {MIN_KEY_LENGTH} random characters, with commas between. "
    "The first encrypts, and all decrypt.",
)
URL = Variable(
    "FEEDPORT_URL",
    _url("http", "https"),
    "http://127.0.0.1:8000",
    "The address that people open, such as https://feeds.example.com.",
)
ALLOWED_NETWORKS = Variable(
    "FEEDPORT_ALLOWED_NETWORKS",
    _networks,
    "",
    "Loopback, private and link-local networks that sources and destinations may reach, as 10.1.0.0/16,127.0.0.1.",
)
EMAIL = Variable(
    "FEEDPORT_EMAIL_URL",
    _email,
    "",
    "The mail server, as smtp+tls://user:password@host:587, smtp+ssl://… or smtp://…. Without it no e-mail is sent.",
)
EMAIL_FROM = Variable("FEEDPORT_EMAIL_FROM", str, "", "The sender of e-mail. By default, feedport@ the portal's host.")
OIDC_URL = Variable("FEEDPORT_OIDC_URL", _url("http", "https"), "", "The issuer of an OpenID Connect provider.")
OIDC_CLIENT_ID = Variable("FEEDPORT_OIDC_CLIENT_ID", str, "", "Feedport's client id at that provider.")
OIDC_SECRET = Variable("FEEDPORT_OIDC_SECRET", str, "", "That client's secret.")
TICK = Variable("FEEDPORT_TICK_SECONDS", _seconds, "20", "Seconds between beat's looks at what is due.")
LEASE = Variable("FEEDPORT_LEASE_SECONDS", _seconds, "40", "Seconds of silence after which a worker counts as lost.")
BUCKET = Variable(
    "FEEDPORT_BUCKET",
    _url("s3"),
    "",
    "Where the archive and inboxes are when workers span machines, as s3://bucket or s3://bucket/folder.",
)
BUCKET_ENDPOINT = Variable(
    "FEEDPORT_BUCKET_ENDPOINT", _url("http", "https"), "", "The address of that bucket's store, unless it is AWS."
)
BUCKET_REGION = Variable("FEEDPORT_BUCKET_REGION", str, "us-east-1", "That bucket's region.")
BUCKET_KEY = Variable(
    "FEEDPORT_BUCKET_KEY", str, "", "That bucket's access key, or `host` for the machine's own AWS identity."
)
BUCKET_SECRET = Variable("FEEDPORT_BUCKET_SECRET", str, "", "That access key's secret.")
OUTBOX = Variable(
    "FEEDPORT_OUTBOX",
    lambda text: Path(text).expanduser().resolve() if text else None,
    "",
    "Where folder destinations write, instead of the home. With FEEDPORT_BUCKET they need one that all workers share.",
)
RUN_MEMORY = Variable("FEEDPORT_RUN_MEMORY_MB", _positive, "2000", "A run that needs more megabytes than this fails.")
RUN_SECONDS = Variable("FEEDPORT_RUN_SECONDS", _positive, "14400", "An attempt that takes longer than this fails.")
KEEP_FILES = Variable(
    "FEEDPORT_EXPIRE_FILES_DAYS", _days, "90", "Days until delivered files and used uploads expire, or `never`."
)
KEEP_REJECTS = Variable(
    "FEEDPORT_EXPIRE_REJECTS_DAYS",
    _days,
    "30",
    "Days until rejects, samples, files that were never sent and unused uploads expire, or `never`.",
)
LOG_FORMAT = Variable("FEEDPORT_LOG_FORMAT", _one_of("text", "json"), "text", "Log lines as `text` or `json`.")
LOG_LEVEL = Variable(
    "FEEDPORT_LOG_LEVEL", _one_of("warning", "info"), "warning", "`warning`, or `info` to log each run's start and end."
)
METRICS_TOKEN = Variable(
    "FEEDPORT_METRICS_TOKEN", _token, "", f"Opens /metrics: at least {MIN_KEY_LENGTH} random characters."
)


@dataclass(frozen=True)
class OwnBucket:
    name: str
    prefix: str
    endpoint: str
    region: str
    key: str = field(repr=False)  # empty for the host's own identity
    secret: str = field(repr=False)


def read_bucket() -> OwnBucket | None:
    if not BUCKET.is_set:
        return None
    address, as_host = urlsplit(BUCKET.read()), BUCKET_KEY.read() == "host"
    for variable in (BUCKET_KEY, BUCKET_SECRET):
        if not as_host and not variable.is_set:
            raise ImproperlyConfigured(f"{variable.name} must be set when {BUCKET.name} is. {variable.help}")
    keys = ("", "") if as_host else (BUCKET_KEY.read(), BUCKET_SECRET.read())
    return OwnBucket(address.netloc, address.path.strip("/"), BUCKET_ENDPOINT.read(), BUCKET_REGION.read(), *keys)


def prepare_home() -> Path:
    home = HOME.read()
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        (home / "inbox").mkdir(exist_ok=True)
        # A home that was there already may be open to others, as for a partner to reach its outbox.
        for name in PRIVATE_FOLDERS:
            (home / name).mkdir(mode=0o700, exist_ok=True)
        if not DATABASE.is_set and not (home / DATABASE_FILE).exists():
            (home / DATABASE_FILE).touch(0o600)  # SQLite gives its journals the same mode
    except OSError as error:
        raise ImproperlyConfigured(
            f"{HOME.name}: {home} cannot be used: {error.strerror}. Choose another folder."
        ) from None
    return home


def read_keys(variable: Variable[list[str]], home: Path) -> list[str]:
    if variable.is_set:
        return variable.read()
    if DATABASE.read():  # other machines share that database, and would each make a key of their own
        raise ImproperlyConfigured(f"{variable.name} must be set when {DATABASE.name} is. {variable.help}")
    path = home / KEYS_FILE
    if not path.exists():
        with tempfile.NamedTemporaryFile("w", dir=home) as file, suppress(FileExistsError):
            json.dump({one.name: [secrets.token_urlsafe(48)] for one in (SECRET_KEYS, ENCRYPTION_KEYS)}, file)
            file.flush()
            os.link(file.name, path)  # whole or not at all, and the first of two processes wins
    return read_keys_file(path)[variable.name]


def read_keys_file(path: Path) -> dict[str, list[str]]:
    try:
        stored = json.loads(path.read_text())
        return {one.name: stored[one.name] for one in (SECRET_KEYS, ENCRYPTION_KEYS)}
    except (OSError, ValueError, KeyError, TypeError):
        raise ImproperlyConfigured(f"{path} cannot be read. Restore it from a backup.") from None


def write_keys_file(home: Path, keys: dict[str, list[str]]) -> None:
    with tempfile.NamedTemporaryFile("w", dir=home, delete=False) as file:
        json.dump(keys, file)
        file.flush()
        os.fsync(file.fileno())
    Path(file.name).replace(home / KEYS_FILE)
