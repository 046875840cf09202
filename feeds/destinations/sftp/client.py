"""Moving a file's bytes, with many requests on their way at once.

paramiko's own ways will not do. Its upload ignores the last answers, and with them a full disk's error. Its download
can lose step, and then fetches the rest twice and keeps one copy in memory.
"""

from collections import deque
from contextlib import suppress
from functools import cached_property
from typing import IO, Any

from paramiko import BufferedFile, Message, SFTPClient, SFTPError, SFTPFile
from paramiko.sftp import CMD_CLOSE, CMD_DATA, CMD_EXTENDED, CMD_EXTENDED_REPLY, CMD_READ, CMD_STATUS, CMD_WRITE, int64

SAFE_BLOCK = 32_000  # every server takes this, and with its header it fits one SSH packet
LARGEST_BLOCK = 2**18
BYTES_AHEAD = 2**21


class Client(SFTPClient):
    def disconnect(self) -> None:
        self.sock.get_transport().close()

    def write_file(self, source: IO[bytes], file: SFTPFile) -> None:
        requests, waiting, offset = _Requests(self), deque[int](), 0
        while block := source.read(self._block_size):
            waiting.append(requests.send(CMD_WRITE, file.handle, int64(offset), block))
            offset += len(block)
            if len(waiting) * self._block_size >= BYTES_AHEAD:
                requests.answer(waiting.popleft())
        for number in waiting:
            requests.answer(number)

    def close_file(self, file: SFTPFile) -> None:
        """The answer, which paramiko ignores, is where a server in front of a bucket says that storing failed."""
        BufferedFile.close(file)
        requests = _Requests(self)
        requests.answer(requests.send(CMD_CLOSE, file.handle))

    def read_file(self, path: str, target: IO[bytes]) -> None:
        def ask(start: int, length: int) -> tuple[int, int, int]:
            return requests.send(CMD_READ, file.handle, int64(start), length), start, length

        requests, waiting, offset = _Requests(self), deque[tuple[int, int, int]](), 0
        size, block = self.stat(path).st_size or 0, self._block_size
        with self.open(path, "rb") as file:
            while True:
                # The size only says how far to ask ahead. The file ends where the server says that it does.
                while not waiting or (offset < size and len(waiting) * block < BYTES_AHEAD):
                    waiting.append(ask(offset, block))
                    offset += block
                number, start, length = waiting.popleft()
                try:
                    content = requests.answer(number, CMD_DATA).get_binary()
                except EOFError:
                    return
                if not 0 < len(content) <= length:
                    raise SFTPError(f"it sent {len(content)} bytes when asked for {length}")
                target.write(content)
                if len(content) < length:
                    waiting.appendleft(ask(start + len(content), length - len(content)))

    @cached_property
    def _block_size(self) -> int:
        """OpenSSH, from 8.6, tells how much it takes at a time. Others are not asked what they may not understand."""
        if "OpenSSH" in self.sock.get_transport().remote_version:
            requests = _Requests(self)
            with suppress(OSError):
                limits = requests.answer(requests.send(CMD_EXTENDED, "limits@openssh.com"), CMD_EXTENDED_REPLY)
                _packet, read, write = (limits.get_int64() for _ in range(3))
                return min(read, write, LARGEST_BLOCK) or SAFE_BLOCK
        return SAFE_BLOCK


class _Requests:
    """Keeps answers until they are wanted, since a server may give them in any order."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self._answers: dict[int, tuple[int, Message]] = {}

    def send(self, kind: int, *arguments: object) -> int:
        return int(self._client._async_request(self, kind, *arguments))

    def answer(self, number: int, expected: int = CMD_STATUS) -> Message:
        """Raises `OSError` for a refusal, and `EOFError` at a file's end."""
        while number not in self._answers:
            self._client._read_response()
        kind, message = self._answers.pop(number)
        if kind == CMD_STATUS:
            self._client._convert_status(message)
        if kind != expected:
            raise SFTPError("it gave an answer that does not fit the request")
        return message

    def _async_response(self, kind: int, message: Message, number: int) -> None:
        """paramiko calls this."""
        self._answers[number] = kind, message
