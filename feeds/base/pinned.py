"""The address rule for clients that are built on urllib3: boto3 and Google's."""

import socket
from typing import Any

from urllib3 import PoolManager
from urllib3.connection import HTTPConnection
from urllib3.exceptions import NewConnectionError

from feeds.base.addresses import AddressRule
from feeds.base.errors import Side


def pin(manager: PoolManager, addresses: AddressRule, side: Side) -> None:
    """Make every connection of the manager's, after a redirect too, go to an address that was checked."""

    def connect(connection: HTTPConnection) -> socket.socket:
        try:
            opened = addresses.connect(connection.host, connection.port, side)
        except OSError as error:
            raise NewConnectionError(connection, str(error)) from error
        for option in connection.socket_options or ():
            opened.setsockopt(*option)
        return opened

    def pinned(pool: Any) -> type:
        connection = type(pool.ConnectionCls.__name__, (pool.ConnectionCls,), {"_new_conn": connect})
        return type(pool.__name__, (pool,), {"ConnectionCls": connection})

    manager.pool_classes_by_scheme = {scheme: pinned(pool) for scheme, pool in manager.pool_classes_by_scheme.items()}
