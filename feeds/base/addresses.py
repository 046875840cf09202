"""The address rule: customers' settings never reach the host's own networks."""

import socket
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import IPv4Network, IPv6Address, IPv6Network, ip_address

from feeds.base.errors import Failure, Side

# These carry an IPv4 address in their last four bytes, and a gateway forwards to it.
NAT64 = IPv6Network("64:ff9b::/96")
AZURE_HOST = ip_address("168.63.129.16")  # looks public, but is the agent of the machine's own host
CONNECT_SECONDS = 10
QUIET_SECONDS = 60  # how long a server may stay silent


@dataclass(frozen=True)
class AddressRule:
    allowed: tuple[IPv4Network | IPv6Network, ...] = ()

    def permits(self, text: str) -> bool:
        address = ip_address(text)
        if isinstance(address, IPv6Address):
            carried = ip_address(address.packed[-4:]) if address in NAT64 else None
            address = address.ipv4_mapped or address.sixtofour or carried or address
        # Python calls all of these global.
        is_inner = address.is_reserved or getattr(address, "is_site_local", False) or address == AZURE_HOST
        public = address.is_global and not address.is_multicast and not is_inner
        return public or any(address in network for network in self.allowed)

    def resolve(self, host: str, side: Side) -> list[str]:
        """The host's addresses. Connect to these, since a second look-up may give others."""
        try:
            found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
        except (OSError, UnicodeError) as error:
            message = f"The name '{host}' could not be looked up."
            raise Failure(side, message, "Check its spelling.", retry=True) from error
        addresses = list(dict.fromkeys(str(info[4][0]) for info in found))
        for address in addresses:
            if not self.permits(address):
                raise Failure(
                    side,
                    f"'{host}' is a loopback, private or link-local address ({address}).",
                    "An operator can allow it by adding it to FEEDPORT_ALLOWED_NETWORKS.",
                )
        return addresses

    def connect(self, host: str, port: int, side: Side) -> socket.socket:
        """A socket to one of the very addresses that were checked. Raises `OSError` if none answers."""
        *others, last = self.resolve(host, side)
        for address in others:
            with suppress(OSError):
                return socket.create_connection((address, port), CONNECT_SECONDS)
        return socket.create_connection((last, port), CONNECT_SECONDS)
