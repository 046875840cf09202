"""An SFTP server."""

import posixpath
from contextlib import AbstractContextManager, closing
from typing import Annotated, Literal

from pydantic import Field

from feeds.base.errors import Side
from feeds.base.host import Host
from feeds.base.settings import Secret, shaped
from feeds.destinations.base import Destination, Store

HostName = Annotated[str, shaped(r"[\w.-]{1,253}|[0-9a-fA-F]*:[0-9a-fA-F]*:[0-9a-fA-F:.]*", "the server's name alone")]
Fingerprint = Annotated[str, shaped(r"SHA256:[A-Za-z0-9+/]{43}", "the fingerprint as ssh-keygen -l shows it: SHA256:…")]
Line = Annotated[str, shaped(r"[^\x00-\x1f]{0,500}", "one line of text")]


class Sftp(Destination):
    title = "SFTP"
    host: HostName = Field(description="The server's name, such as sftp.example.com.")
    port: int = Field(22, ge=1, le=65535, description="The server's port.")
    username: Line = Field(min_length=1, description="The user that Feedport signs in as.")
    password: Secret | None = Field(None, description="Leave it empty to use the key pair that Feedport generates.")
    path: Line = Field("", description="The folder on the server. By default, the one that the user starts in.")
    host_key: Fingerprint | None = Field(
        None, description="The fingerprint of the server's key. If it is empty, Feedport shows it for you to confirm."
    )
    upload: Literal["rename", "direct"] = Field(
        "rename",
        description="Choose direct only for a server that refuses to rename: its reader may then see half a file.",
    )
    files_stay: bool = Field(
        False, description="The partner leaves files where they are, so one that is gone is missing, not collected."
    )

    def open(self, host: Host, side: Side = Side.DESTINATION) -> AbstractContextManager[Store]:
        from feeds.destinations.sftp.store import SftpStore

        return closing(SftpStore(self, host, side))

    def path_of(self, name: str) -> str:
        return posixpath.join(self.path, name)

    def address(self, customer: str) -> str:
        # With the user, since each may see a root of its own.
        folder = posixpath.normpath(f"/{self.path.strip('/')}").rstrip("/")
        return f"sftp://{self.username}@{self.host.lower()}:{self.port}{folder}/"

    def facts(self) -> dict[str, str]:
        facts = {"Server": f"{self.host}, port {self.port}", "User": self.username, "Host key": self.host_key}
        if self.upload == "rename":
            facts["Unfinished files"] = "Their names start with .feedport- and end in .tmp. Leave them alone."
        return {label: value for label, value in facts.items() if value}
