"""The `feedport` command, in a process and a home of its own."""

import os
import subprocess
import sys
from contextlib import contextmanager

import yaml

from tests.support.servers import ROOT, running
from tests.support.shop import Folders

SERVER_KEYS = {"FEEDPORT_SECRET_KEY": "s" * 50, "FEEDPORT_ENCRYPTION_KEYS": "e" * 50}


class Feedport(Folders):
    def __init__(self, home):
        super().__init__(home)
        self.env = os.environ | {"FEEDPORT_HOME": str(home)}
        self.env.pop("DJANGO_SETTINGS_MODULE", None)

    def use_servers(self, database_url, redis_url=""):
        self.env |= {"DATABASE_URL": database_url, "REDIS_URL": redis_url, **SERVER_KEYS}

    def __call__(self, *arguments, status=0, **env):
        """All that the command printed. It must exit with `status`, and show no traceback."""
        command = [sys.executable, ROOT / "manage.py", *map(str, arguments)]
        done = subprocess.run(command, env=self.env | env, capture_output=True, text=True, timeout=600, check=False)
        output = done.stdout + done.stderr
        assert done.returncode == status and "Traceback" not in output, output
        return output

    def apply(self, definition, **options):
        path = self.home / "definition.yaml"
        path.write_text(definition if isinstance(definition, str) else yaml.safe_dump(definition, sort_keys=False))
        return self("apply", path, **options)

    @contextmanager
    def start(self, *arguments, stdout=None, **env):
        """A Python module, such as `manage` or `celery`, for as long as the block lasts."""
        with running([sys.executable, "-m", *arguments], env=self.env | env, cwd=ROOT, stdout=stdout) as process:
            yield process
