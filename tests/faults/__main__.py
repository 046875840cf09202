"""python -m tests.faults --seed 1 --faults 1000"""

import argparse
import json
import signal
import sys
import tempfile
from pathlib import Path

import django

from tests.faults.plan import SHARES, draw
from tests.faults.processes import Service
from tests.support import servers
from tests.support.offline import go_offline

LEASE_SECONDS = 4


def main():
    parser = argparse.ArgumentParser(description="Inject faults into a running Feedport, and check what arrives.")
    parser.add_argument("--seed", type=int, default=1, help="decides the faults, their order and the source's rows")
    parser.add_argument("--faults", type=int, default=1000)
    parser.add_argument("--minutes", type=float, default=60, help="inject no more faults after this long")
    parser.add_argument("--days", type=int, default=10, help="how many days each feed owes")
    parser.add_argument("--only", action="append", choices=SHARES, metavar="KIND", help="inject only this kind")
    parser.add_argument(
        "--break-lease", action="store_true", help="switch off the lease, and the recheck after its loss"
    )
    parser.add_argument("--folder", type=Path, help="a new folder in which to keep the home and the logs")
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    with tempfile.TemporaryDirectory() as temporary:
        folder = (options.folder or Path(temporary)).resolve()
        folder.mkdir(exist_ok=not options.folder)
        port = servers.free_port()
        redis = [servers.program("redis-server"), "--bind", "127.0.0.1", "--port", port, "--save", "", "--dir", folder]
        with (
            servers.postgres_server() as postgres,
            servers.minio_server(folder) as minio,
            Service("redis", redis, folder) as broker,
        ):
            set_environment(folder / "home", postgres.url(), f"redis://127.0.0.1:{port}/0")
            django.setup()
            from tests.faults.run import fault_run

            report = fault_run(options, draw(options), folder, postgres, minio, broker)
    print(json.dumps(report, indent=2))
    return bool(report["violations"])


def set_environment(home, database_url, redis_url):
    go_offline(
        DJANGO_SETTINGS_MODULE="portal.settings",
        DATABASE_URL=database_url,
        REDIS_URL=redis_url,
        FEEDPORT_HOME=str(home),
        FEEDPORT_SECRET_KEY="s" * 50,
        FEEDPORT_ENCRYPTION_KEYS="e" * 50,
        FEEDPORT_ALLOWED_NETWORKS="127.0.0.1",
        FEEDPORT_TICK_SECONDS="2",
        FEEDPORT_LEASE_SECONDS=str(LEASE_SECONDS),
        FEEDPORT_LOG_LEVEL="info",
        C_FORCE_ROOT="true",
    )


if __name__ == "__main__":
    sys.exit(main())
