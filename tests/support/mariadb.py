"""A real MariaDB server on loopback."""

import getpass
import signal
import subprocess
from contextlib import contextmanager, suppress

import pymysql

from tests.support.servers import free_port, program, running, wait_for

PASSWORD = "pässword of the reader"


def connect(port, **options):
    return pymysql.connect(host="127.0.0.1", port=port, user="root", autocommit=True, ssl_disabled=True, **options)


@contextmanager
def mariadb_server(folder, *options):
    """Gives its port. The user `reader` has a password, and every right, so that only Feedport keeps it reading."""
    port = free_port()
    common = ["--no-defaults", f"--datadir={folder}/data", f"--user={getpass.getuser()}", "--innodb-log-file-size=8M"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    install = [program("mariadb-install-db"), *common, "--auth-root-authentication-method=normal", "--skip-test-db"]
    subprocess.run(install, check=True, **quiet)
    listening = ["--bind-address=127.0.0.1", f"--port={port}", "--socket=socket", "--innodb-flush-log-at-trx-commit=0"]

    def connected():
        with suppress(pymysql.OperationalError):
            return connect(port)

    with running([program("mariadbd"), *common, *listening, *options], signal.SIGKILL, **quiet):
        with wait_for(connected) as connection:
            connection.query(f"grant all on *.* to reader@'%' identified by '{PASSWORD}'")
        yield port
