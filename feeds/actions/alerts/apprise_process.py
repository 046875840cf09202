"""Apprise, in a process of its own.

Its two hundred services each make their own connections, and some read files that their address names. So the process
gets none of the host's environment, and an audit hook checks every connection, file and program at the last moment.
"""

import json
import mimetypes
import os
import re
import resource
import subprocess
import sys
import sysconfig
import zoneinfo
from ipaddress import ip_network
from pathlib import Path
from typing import Any

from feeds.base.addresses import AddressRule
from feeds.base.errors import Refused
from feeds.base.settings import Json

SECONDS = 30
MAX_MEMORY = 10**9  # it reads a reply whole, however large
LOCAL_SERVICES = {"blink1", "dbus", "glib", "gnome", "macosx", "swiftdialog", "syslog", "windows"}
PROGRAM_EVENTS = ("subprocess.", "os.exec", "os.fork", "os.posix_spawn", "os.spawn", "os.system", "syslog.")
NETWORK_EVENTS = ("socket.connect", "socket.sendto", "socket.sendmsg")
TONES = {"alert.recovered": "success", "alert.test": "info", "alert.changed": "warning", "alert.odd": "warning"}
NOT_LOCAL = "This address would use the files or programs of the machine that Feedport runs on, which is not allowed."


def check(url: str) -> None:
    """Whether Apprise can use an address. This looks up no name, and connects to nothing."""
    _ask({"url": url})


def send(url: str, addresses: AddressRule, content: Json) -> None:
    notice = {
        "title": content["subject"],
        "body": content["text"],
        "notify_type": TONES.get(content["type"], "failure"),
    }
    _ask({"url": url, "allowed": [str(network) for network in addresses.allowed], "notice": notice})


def _ask(request: Json) -> None:
    environment = {"NETRC": f"{os.devnull}/none", "PYTHONDONTWRITEBYTECODE": "1"}
    if authorities := os.environ.get("SSL_CERT_FILE"):
        environment |= {"SSL_CERT_FILE": authorities, "REQUESTS_CA_BUNDLE": authorities}
    try:
        done = subprocess.run(
            [sys.executable, "-m", __name__],
            input=json.dumps(request),
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # its logs and tracebacks can quote the address
            text=True,
            timeout=SECONDS,
            env=environment,
            cwd=Path(__file__).parents[3],
        )
    except subprocess.TimeoutExpired:
        raise Refused("The service did not answer in time.") from None
    if done.returncode:
        raise Refused(done.stdout.strip() or "Apprise could not use this address.")


class Guard:
    def __init__(self, addresses: AddressRule | None) -> None:
        self.refusal = ""
        self._addresses = addresses
        libraries = [sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")]
        self._readable = [Path(folder).resolve() for folder in (*libraries, *zoneinfo.TZPATH)]

    def __call__(self, event: str, args: tuple[Any, ...]) -> None:
        if not self._addresses and event.startswith(("socket.get", *NETWORK_EVENTS)):
            raise PermissionError
        if event in NETWORK_EVENTS and args[1] is not None and not self._may_reach(args[1]):
            self._refuse(
                "The service is at a loopback, private or link-local address. "
                "An operator can allow it by adding it to FEEDPORT_ALLOWED_NETWORKS."
            )
        if event.startswith(PROGRAM_EVENTS) or (event == "open" and not self._may_open(args[0], args[2])):
            self._refuse(NOT_LOCAL)

    def _may_reach(self, address: object) -> bool:
        try:
            return bool(self._addresses and isinstance(address, tuple) and self._addresses.permits(address[0]))
        except ValueError:  # a name, which the system would look up after this check
            return False

    def _may_open(self, file: int | str | bytes, flags: int) -> bool:
        if isinstance(file, int):
            return True
        path = Path(os.fsdecode(file)).resolve()
        return not flags & (os.O_WRONLY | os.O_RDWR) and any(map(path.is_relative_to, self._readable))

    def _refuse(self, why: str) -> None:
        self.refusal = why
        raise PermissionError(why)


def _serve(request: Json) -> str:
    """What went wrong, if anything."""
    import apprise

    sender = apprise.Apprise(asset=apprise.AppriseAsset(app_id="Feedport", app_desc="Feedport", async_mode=False))
    sender.details()  # loads every service, and
    mimetypes.init()  # the host's table of types, while files may still be read
    guard = Guard(AddressRule(tuple(map(ip_network, request["allowed"]))) if "notice" in request else None)
    sys.addaudithook(guard)
    service = sender.instantiate(request["url"], asset=sender.asset)
    if service and type(service).__module__.split(".")[2] in LOCAL_SERVICES:
        return NOT_LOCAL
    if not service or not service.enabled:
        return (
            guard.refusal or "Apprise does not know this address, or cannot use it here. Check it against its manual."
        )
    if "notice" not in request:
        return ""
    sender.add(service)
    if result := sender.notify(**request["notice"], body_format="text"):
        return ""
    status = re.search(r"error=([345]\d\d)\b", " ".join(entry.message for entry in result.logs()))
    return (
        guard.refusal or f"{service.service_name} {f'answered {status[1]}' if status else 'did not take the message'}."
    )


if __name__ == "__main__":
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY, MAX_MEMORY))
    problem = _serve(json.load(sys.stdin))
    print(problem)
    sys.exit(bool(problem))
