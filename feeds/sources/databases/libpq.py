"""Connection settings for libpq, which left alone would try the host's own passwords, keys and sockets."""

import os
from ipaddress import ip_address

from feeds.base.addresses import CONNECT_SECONDS, QUIET_SECONDS
from feeds.base.errors import Side
from feeds.base.host import Host

NOWHERE = f"{os.devnull}/none"


def is_private(addresses: list[str]) -> bool:
    return not any(ip_address(address).is_global for address in addresses)


def libpq_options(name: str, password: str, host: Host, tls: str = "auto") -> dict[str, str]:
    addresses = host.addresses.resolve(name, Side.SOURCE)
    modes = {"auto": "prefer" if is_private(addresses) else "require", "verify": "verify-full", "off": "disable"}
    return {
        "host": ",".join([name] * len(addresses)),
        "hostaddr": ",".join(addresses),
        "password": password,
        "sslmode": modes[tls],
        **dict.fromkeys(("passfile", "sslcert", "sslkey", "sslrootcert", "sslcrl"), NOWHERE),
        "gssencmode": "disable",
        "require_auth": "!gss,!sspi",
        "options": "",
        "application_name": "Feedport",
        "client_encoding": "UTF8",
        "connect_timeout": str(CONNECT_SECONDS),
        "keepalives_idle": str(QUIET_SECONDS),
    }
