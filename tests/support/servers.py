"""Real servers, started on loopback for the tests that need them."""

import os
import shutil
import signal
import socket
import ssl
import subprocess
import tempfile
import time
import urllib.request
import uuid
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import boto3
import psycopg
import pytest

ROOT = Path(__file__).parents[2]
SHARED = ROOT.parent / "shared"


def program(name):
    """The path of a program. Without it the test skips, or fails under CI."""
    places = [ROOT / ".tools/bin", *sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)]
    search = os.pathsep.join([*map(str, places), os.environ["PATH"], "/usr/sbin"])
    if not (found := shutil.which(name, path=search)):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{name} is not installed")
    return found


def shared(path):
    """A file of the outside data, which a clone of the project does not have."""
    if not (SHARED / path).exists():
        pytest.skip(f"../shared/{path} is absent")
    return SHARED / path


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_for(check, seconds=120):
    """What `check` returns, once that is true. Until then it may raise a connection error."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(OSError, psycopg.OperationalError):
            if result := check():
                return result
        time.sleep(0.05)
    raise TimeoutError(f"Still waiting after {seconds} seconds")


def is_listening(port):
    with socket.create_connection(("127.0.0.1", port), timeout=1):
        return True


@contextmanager
def running(command, stop=signal.SIGTERM, **options):
    """A process, which ends with the block together with its children."""
    process = subprocess.Popen([str(part) for part in command], start_new_session=True, **options)
    try:
        yield process
    finally:
        process.send_signal(stop)
        with suppress(subprocess.TimeoutExpired):
            process.wait(20)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def new_certificate(folder):
    """The path of `public.crt`, for 127.0.0.1. `private.key` lies beside it."""
    folder.mkdir()
    command = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=test"
    command += " -addext subjectAltName=IP:127.0.0.1 -keyout private.key -out public.crt"
    subprocess.run([program("openssl"), *command.split()], cwd=folder, check=True, capture_output=True)
    return str(folder / "public.crt")


@dataclass
class Minio:
    url: str
    key: str = "testadmin"
    secret: str = "testadmin123"
    certificate: str | None = None

    def client(self):
        keys = {"aws_access_key_id": self.key, "aws_secret_access_key": self.secret}
        return boto3.client("s3", endpoint_url=self.url, verify=self.certificate, **keys)

    def new_bucket(self, name=None):
        name = name or f"b-{uuid.uuid4().hex}"
        self.client().create_bucket(Bucket=name)
        return name

    def destination(self, bucket):
        keys = {"access_key_id": self.key, "secret_access_key": self.secret}
        return {"kind": "s3", "bucket": bucket, "endpoint_url": self.url, **keys}

    def files(self, bucket):
        client = self.client()
        names = [found["Key"] for found in client.list_objects_v2(Bucket=bucket).get("Contents", [])]
        return {name: client.get_object(Bucket=bucket, Key=name)["Body"].read() for name in names}


@contextmanager
def minio_server(folder, secure=False, **more_settings):
    """`secure` gives it HTTPS, and a KMS key called `test`."""
    server = Minio(f"http{'s' * secure}://127.0.0.1:{free_port()}")
    if secure:
        server.certificate = new_certificate(folder / "certs")
        more_settings["MINIO_KMS_SECRET_KEY"] = f"test:{'A' * 43}="
    trust = ssl.create_default_context(cafile=server.certificate) if secure else None
    settings = {"MINIO_ROOT_USER": server.key, "MINIO_ROOT_PASSWORD": server.secret, **more_settings}
    settings |= dict.fromkeys(["MINIO_UPDATE", "MINIO_BROWSER", "MINIO_CALLHOME_ENABLE"], "off")
    address = server.url.partition("//")[2]
    command = [program("minio"), "server", folder / "data", "--address", address, "--certs-dir", folder / "certs"]
    with running([*command, "--quiet"], signal.SIGKILL, env=os.environ | settings, stdout=subprocess.DEVNULL):
        health = f"{server.url}/minio/health/cluster"
        wait_for(lambda: urllib.request.urlopen(health, timeout=5, context=trust).status == 200)
        yield server


@contextmanager
def redis_server(folder):
    port = free_port()
    command = [program("redis-server"), "--bind", "127.0.0.1", "--port", port, "--save", "", "--dir", folder]
    with running(command, stdout=subprocess.DEVNULL):
        wait_for(lambda: is_listening(port))
        yield f"redis://127.0.0.1:{port}/0"


@dataclass
class Postgres:
    port: int

    def url(self, database="postgres"):
        return f"postgresql://feedport@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        name = f"d{uuid.uuid4().hex}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"create database {name}")
        return self.url(name)


@contextmanager
def postgres_server(*, durable=False):
    initdb, server = Path(program("initdb")), Postgres(free_port())
    # PostgreSQL refuses to run as root, and its user cannot enter pytest's folders.
    user = {"user": "nobody"} if os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, "nobody")
        quiet = {"cwd": folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, **user}
        subprocess.run([initdb, "-D", "data", "-U", "feedport", "-A", "trust", "-E", "UTF8", "-N"], check=True, **quiet)
        command = [initdb.with_name("postgres"), "-D", "data", "-h", "127.0.0.1", "-p", server.port, "-k", ""]
        command += [] if durable else ["-F"]
        with ExitStack() as process:

            def restart():
                """As after a crash: no connection is warned, and nothing is written first."""
                process.close()
                process.enter_context(running(command, signal.SIGQUIT, **quiet))
                wait_for(lambda: psycopg.connect(server.url()).close() or True)

            server.restart = restart
            restart()
            yield server
