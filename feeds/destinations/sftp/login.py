"""Signing in to an SFTP server whose key is pinned."""

import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from io import StringIO

import paramiko
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from paramiko.ssh_exception import IncompatiblePeer

from feeds.base.addresses import QUIET_SECONDS
from feeds.base.errors import Failure, Side
from feeds.base.host import Host
from feeds.destinations.sftp import Sftp
from feeds.destinations.sftp.client import LARGEST_BLOCK, Client

# paramiko logs a traceback for each broken connection, which the run reports in words.
logging.getLogger("paramiko").setLevel(logging.CRITICAL)

HANDSHAKE_SECONDS = 20
OTHER_FAMILIES = ("ecdsa", "rsa")  # than Ed25519, which is asked for first


def new_key_pair() -> tuple[str, str]:
    """The private and the public key. RSA, since many file transfer products take no other."""
    key, private = paramiko.RSAKey.generate(3072), StringIO()
    key.write_private_key(private)
    return private.getvalue(), f"{key.get_name()} {key.get_base64()}"


def _own_key(private: str) -> paramiko.RSAKey:
    """Feedport made it, so its primes need no testing, which would take longer than the rest of signing in."""
    key = load_pem_private_key(private.encode(), None, unsafe_skip_rsa_key_validation=True)
    assert isinstance(key, RSAPrivateKey)
    return paramiko.RSAKey(key=key)


def offered_key(settings: Sftp, host: Host, side: Side = Side.DESTINATION) -> str:
    """The fingerprint that the server shows. No credentials are sent."""
    with ssh_errors(settings, side), closing(_handshake(settings, host, side)) as transport:
        return transport.get_remote_server_key().fingerprint


def sign_in(settings: Sftp, host: Host, side: Side) -> Client:
    with ssh_errors(settings, side):
        transport = _pinned(settings, host, side)
        try:
            _authenticate(transport, settings, host, side)
            channel = transport.open_session(max_packet_size=LARGEST_BLOCK, timeout=HANDSHAKE_SECONDS)
            channel.settimeout(QUIET_SECONDS)
            _start_sftp(channel)
            return Client(channel)
        except BaseException:
            transport.close()
            raise


def _start_sftp(channel: paramiko.Channel) -> None:
    """paramiko would wait for ever for the answer, unless the channel closes."""
    timer = threading.Timer(HANDSHAKE_SECONDS, channel.close)
    timer.start()
    try:
        channel.invoke_subsystem("sftp")
    finally:
        timer.cancel()


def _handshake(settings: Sftp, host: Host, side: Side, family: str = "") -> paramiko.Transport:
    connection = host.addresses.connect(settings.host, settings.port, side)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    transport = paramiko.Transport(connection)
    transport.banner_timeout = transport.auth_timeout = HANDSHAKE_SECONDS
    options = transport.get_security_options()
    options.key_types = [kind for kind in options.key_types if family in kind]
    options.ciphers = sorted(options.ciphers, key=lambda name: "gcm" not in name)  # it needs no second pass for a MAC
    try:
        transport.start_client(timeout=HANDSHAKE_SECONDS)
        transport.get_remote_server_key()  # raises if the time ran out
    except BaseException:
        transport.close()
        raise
    return transport


def _pinned(settings: Sftp, host: Host, side: Side) -> paramiko.Transport:
    """A server has a key of each family, and its owner may have sent the fingerprint of any."""
    shown = []
    for family in ("", *OTHER_FAMILIES) if settings.host_key else ("",):
        try:
            transport = _handshake(settings, host, side, family)
        except (paramiko.SSHException, EOFError):
            if not family:
                raise
            continue
        shown.append(transport.get_remote_server_key().fingerprint)
        if shown[-1] == settings.host_key:
            return transport
        transport.close()
    fix = f"Ask the server's owner if that is right, then confirm it on the {side.value}'s page or in `host_key`."
    if not settings.host_key:
        raise Failure(side, f"The key of {settings.host} is not confirmed yet. It shows {shown[0]}.", fix)
    message = f"The key of {settings.host} is not the confirmed one, so nothing was sent. It now shows {shown[0]}."
    raise Failure(side, message, fix)


def _authenticate(transport: paramiko.Transport, settings: Sftp, host: Host, side: Side) -> None:
    fix = "Check the user name and the password, which may have expired."
    try:
        if settings.password:
            transport.auth_password(settings.username, settings.password.get_secret_value())
        else:
            fix = "Have the customer's public key, from the destination page, added to that user. Or give a password."
            if host.keyring.ssh_key:
                transport.auth_publickey(settings.username, _own_key(host.keyring.ssh_key()))
    except paramiko.AuthenticationException as error:
        if not transport.is_active() or "timeout" in str(error):
            raise
    if not transport.is_authenticated():
        raise Failure(side, f"{settings.host} did not let {settings.username} sign in.", fix)


@contextmanager
def ssh_errors(settings: Sftp, side: Side) -> Iterator[None]:
    try:
        yield
    except IncompatiblePeer:
        message = f"{settings.host} offers only ciphers or keys that are too old to be safe."
        raise Failure(side, message, "Ask its owner to enable SHA-2.") from None
    except (paramiko.SSHException, paramiko.SFTPError, OSError, EOFError) as error:
        why = getattr(error, "strerror", None) or str(error).rstrip(".") or "it did not answer"
        fix = "Check the server's name and port, and that its firewall lets Feedport in."
        raise Failure(side, f"The connection to {settings.host} failed: {why[:200]}.", fix, retry=True) from None
