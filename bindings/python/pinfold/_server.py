"""A `pinfold serve` process, and the frames that go to and from it."""

from __future__ import annotations

import os
import socket
import struct
import subprocess
import sys
from io import FileIO

from ._errors import KeeperError
from ._wire import parse

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._wire import Reply

_HEADER = struct.Struct("<II")
_JOINED_BODY_BYTES = 64 * 1024


class Server:
    def __init__(self, executable: str, *, quiet: bool) -> None:
        """`quiet` keeps the trace of a crash off the host's stderr."""
        self._quiet = quiet
        try:
            self._process = self._spawn([executable, "serve", "--host-pid", str(os.getpid())])
        except OSError as error:
            if error.filename is None and not isinstance(error, FileNotFoundError):
                raise
            raise KeeperError(f"cannot run {executable}: {error.strerror}") from None
        self.pid = self._process.pid

    if sys.platform == "win32":

        def _spawn(self, argv: list[str]) -> subprocess.Popen[bytes]:
            process = subprocess.Popen(
                argv,
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                # A console of its own, without a window, is out of reach of the host's Ctrl-C.
                creationflags=subprocess.CREATE_NO_WINDOW,
            )
            assert isinstance(process.stdin, FileIO) and isinstance(process.stdout, FileIO)
            self._requests, self._replies = process.stdin, process.stdout
            return process

        def _write(self, data: bytes) -> None:
            rest = memoryview(data)
            while rest:
                rest = rest[self._requests.write(rest) :]

        def _read_into(self, buffer: memoryview) -> int:
            return self._replies.readinto(buffer) or 0

        def end_requests(self) -> None:
            self._requests.close()

        def _close(self) -> None:
            self._requests.close()
            self._replies.close()

    else:

        def _spawn(self, argv: list[str]) -> subprocess.Popen[bytes]:
            # A socket, unlike a pipe, can be ended while a fork holds a copy,
            # and written to without the risk of SIGPIPE.
            stdio = [_copy_descriptor(descriptor) for descriptor in range(3)]
            copies = [copy for copy in stdio if copy >= 0]
            try:
                self._socket, theirs = _socket_pair()
                with theirs:
                    try:
                        return subprocess.Popen(
                            [*argv, "--host-stdio=" + ",".join(map(str, stdio))],
                            stdin=theirs.fileno(),
                            stdout=theirs.fileno(),
                            stderr=subprocess.DEVNULL if self._quiet or stdio[2] < 0 else stdio[2],
                            pass_fds=copies,
                            cwd="/",
                            start_new_session=True,
                        )
                    except BaseException:
                        self._socket.close()
                        raise
            finally:
                for copy in copies:
                    os.close(copy)

        def _write(self, data: bytes) -> None:
            self._socket.sendall(data, getattr(socket, "MSG_NOSIGNAL", 0))

        def _read_into(self, buffer: memoryview) -> int:
            return self._socket.recv_into(buffer, 0, socket.MSG_WAITALL)

        def end_requests(self) -> None:
            """Make the server end its jobs and exit."""
            try:
                self._socket.shutdown(socket.SHUT_WR)
            except OSError:
                return  # It has exited.

        def _close(self) -> None:
            self._socket.close()

    def write(self, message: bytes, body: bytes) -> None:
        head = _HEADER.pack(len(message), len(body)) + message
        if len(body) <= _JOINED_BODY_BYTES:
            self._write(head + body)
        else:
            self._write(head)
            self._write(body)

    def read(self) -> Reply:
        """Return the next reply. Raise EOFError or OSError if the server has gone."""
        json_size, body_size = _HEADER.unpack(self._read_exactly(_HEADER.size))
        data = self._read_exactly(json_size + body_size)
        return parse(str(data[:json_size], "utf-8")), data[json_size:]

    def _read_exactly(self, size: int) -> memoryview:
        rest = data = memoryview(bytearray(size))
        while rest:
            count = self._read_into(rest)
            if not count:
                raise EOFError
            rest = rest[count:]
        return data

    def reap(self) -> None:
        self._close()
        self._process.wait()

    def forget(self) -> None:
        """Close a forked child's copy of the connection. The server is no child of that process."""
        self._close()
        self._process.returncode = 0


if sys.platform != "win32":
    import fcntl

    def _copy_descriptor(descriptor: int) -> int:
        """Return a copy above the standard three, or -1 if the descriptor is closed."""
        try:
            os.fstat(descriptor)
        except OSError:
            return -1
        return fcntl.fcntl(descriptor, fcntl.F_DUPFD_CLOEXEC, 3)

    def _socket_pair() -> tuple[socket.socket, socket.socket]:
        """Return sockets that can't be taken for the stdio of a host that has closed its own."""
        first, second = socket.socketpair()
        with first, second:
            ours = socket.socket(fileno=_copy_descriptor(first.fileno()))
            theirs = socket.socket(fileno=_copy_descriptor(second.fileno()))
        for end in (ours, theirs):
            end.settimeout(None)  # Whatever socket.setdefaulttimeout says.
        return ours, theirs
