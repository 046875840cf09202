"""Settings for tests and type checks: a home of their own, and nothing that can reach a real service."""

import atexit
import os
import shutil
import tempfile

from tests.support.offline import go_offline

_home = tempfile.mkdtemp(prefix="feedport-")
atexit.register(shutil.rmtree, _home, ignore_errors=True)
go_offline(
    FEEDPORT_HOME=_home,
    FEEDPORT_ALLOWED_NETWORKS="127.0.0.0/8",
    AWS_ACCESS_KEY_ID="the-hosts-own-key",
    AWS_SECRET_ACCESS_KEY="the-hosts-own-secret",
)
if url := os.environ.get("TEST_DATABASE_URL"):  # a PostgreSQL server, in place of SQLite
    os.environ.update(DATABASE_URL=url, FEEDPORT_SECRET_KEY="s" * 50, FEEDPORT_ENCRYPTION_KEYS="e" * 50)

from portal.settings import *  # noqa: E402, F403
from portal.settings import DATABASES, HOME  # noqa: E402

if os.environ.pop("DATABASE_URL", None) is None:
    # A file, so that a run's threads and a live server see the same database.
    DATABASES["default"]["TEST"] = {"NAME": str(HOME / "test.sqlite3")}
    DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"
WHITENOISE_AUTOREFRESH = True  # or each test client would first list every static file
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
