"""OpenSSH, and a server in this process that can be given a vendor's quirks."""

import asyncio
import getpass
import itertools
import math
import os
import subprocess
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import asyncssh

from tests.support.servers import free_port, is_listening, program, running, wait_for

PASSWORD = "a-long-sftp-password"


@dataclass
class OpenSsh:
    port: int
    folder: Path

    def fingerprint(self, family="ed25519"):
        command = [program("ssh-keygen"), "-l", "-f", self.folder / f"{family}.pub"]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()[1]

    def authorize(self, public_key):
        (self.folder / "authorized").write_text(f"{public_key}\n")

    def destination(self, path):
        where = {"host": "127.0.0.1", "port": self.port, "path": str(path)}
        return {"kind": "sftp", **where, "username": getpass.getuser(), "host_key": self.fingerprint()}


@contextmanager
def openssh_server(folder):
    sshd, server = program("sshd"), OpenSsh(free_port(), folder)
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)
    lines = [f"ListenAddress 127.0.0.1:{server.port}", f"AuthorizedKeysFile {folder}/authorized", "PidFile none"]
    for family in ("ed25519", "ecdsa"):
        subprocess.run([program("ssh-keygen"), "-q", "-t", family, "-N", "", "-f", folder / family], check=True)
        lines.append(f"HostKey {folder / family}")
    lines += [
        f"{name} no" for name in ("StrictModes", "UsePAM", "PasswordAuthentication", "KbdInteractiveAuthentication")
    ]
    lines += ["DisableForwarding yes", "Subsystem sftp internal-sftp", "ForceCommand internal-sftp"]
    (folder / "config").write_text("\n".join(lines))
    with running([sshd, "-D", "-e", "-f", folder / "config"], stderr=subprocess.DEVNULL):
        wait_for(lambda: is_listening(server.port))
        yield server


@contextmanager
def sftp_server(root, quirks=asyncssh.SFTPServer, passwords=None, sign_ins=math.inf):
    """Yields a destination's settings. `quirks` subclasses `SFTPServer`. Passwords that arrive go in `passwords`.

    It lets in only the first `sign_ins`.
    """
    tries = itertools.count(1)

    class Server(asyncssh.SSHServer):
        def password_auth_supported(self):
            return True

        def validate_password(self, username, password):
            if passwords is not None:
                passwords.append(password)
            return (username, password) == ("feedport", PASSWORD) and next(tries) <= sign_ins

    async def listen():
        def serve(channel):
            return quirks(channel, chroot=bytes(root))

        return await asyncssh.listen("127.0.0.1", 0, server_factory=Server, server_host_keys=[key], sftp_factory=serve)

    async def stop():
        server.close()
        for task in (tasks := asyncio.all_tasks() - {asyncio.current_task()}):
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    root.mkdir(exist_ok=True)
    key, loop = asyncssh.generate_private_key("ssh-ed25519"), asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    server = asyncio.run_coroutine_threadsafe(listen(), loop).result()
    try:
        login = {"username": "feedport", "password": PASSWORD, "host_key": key.get_fingerprint()}
        yield {"kind": "sftp", "host": "127.0.0.1", "port": server.get_port(), **login}
    finally:
        asyncio.run_coroutine_threadsafe(stop(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
