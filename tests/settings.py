"""Settings for tests and type checks: a home of their own, and nothing that can reach a real service."""

import atexit
import os
import shutil
import tempfile

for name in [name for name in os.environ if name.startswith(("FEEDPORT_", "AWS_", "GOOGLE_"))]:
    del os.environ[name]
for name in ("DATABASE_URL", "REDIS_URL"):
    os.environ.pop(name, None)

if url := os.environ.get("TEST_DATABASE_URL"):  # a PostgreSQL server, in place of SQLite
    os.environ.update(DATABASE_URL=url, FEEDPORT_SECRET_KEY="s" * 50, FEEDPORT_ENCRYPTION_KEYS="e" * 50)

_home = tempfile.mkdtemp(prefix="feedport-")
atexit.register(shutil.rmtree, _home, ignore_errors=True)
os.environ.update(
    FEEDPORT_HOME=_home,
    FEEDPORT_ALLOWED_NETWORKS="127.0.0.0/8",
    AWS_EC2_METADATA_DISABLED="true",
    AWS_ACCESS_KEY_ID="the-hosts-own-key",
    AWS_SECRET_ACCESS_KEY="the-hosts-own-secret",
    AWS_DEFAULT_REGION="us-east-1",
    AWS_CONFIG_FILE=os.devnull,
    AWS_SHARED_CREDENTIALS_FILE=os.devnull,
    AWS_ENDPOINT_URL="http://127.0.0.1:9",
    NO_GCE_CHECK="true",
    OPENBLAS_NUM_THREADS="1",
)

from portal.settings import *  # noqa: E402, F403
from portal.settings import DATABASES, HOME  # noqa: E402

if os.environ.pop("DATABASE_URL", None) is None:
    # A file, so that a run's threads and a live server see the same database.
    DATABASES["default"]["TEST"] = {"NAME": str(HOME / "test.sqlite3")}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
