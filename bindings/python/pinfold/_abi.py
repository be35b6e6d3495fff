"""libpinfold's functions and replies, as cabi/pinfold.h describes them."""

from __future__ import annotations

import ctypes
import sys
from ctypes import c_char, c_char_p, c_int32, c_size_t, c_ssize_t, c_uint64, c_void_p

from ._errors import KeeperError
from ._interrupts import Finalizer, deferred
from ._wire import parse

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._wire import Reply

OK, EMPTY, STALE_HANDLE = 0, 1, -1

_ABI_VERSION = 1
# A longer body is read where it lies, and not copied first.
_COPIED_BODY_BYTES = 32 * 1024


class _Fields(ctypes.Structure):
    _fields_ = (
        ("json", c_char_p),
        ("json_len", c_size_t),
        ("body", ctypes.POINTER(c_char)),
        ("body_len", c_size_t),
    )


class _Body(ctypes.Array[c_char]):
    """ctypes makes and keeps a class for each length, so one length serves for all."""

    _type_ = c_char
    _length_ = sys.maxsize
    slot: Slot


class Slot(Finalizer):
    """The place for one reply, which is freed when the slot and all views of the body are gone."""

    def __init__(self, library: ctypes.CDLL) -> None:
        self.fields = _Fields()
        self.address = ctypes.byref(self.fields)
        self.__del__ = deferred(library.pinfold_free, self.address)

    def read(self) -> Reply:
        fields = self.fields
        message, size = parse(fields.json.decode()), fields.body_len
        if size <= _COPIED_BODY_BYTES:
            return message, fields.body[:size]
        body = _Body.from_address(ctypes.addressof(fields.body.contents))
        body.slot = self
        return message, memoryview(body).cast("B")[:size]


def _open_keeping_sigpipe(path: str) -> ctypes.CDLL:
    """Load the library on macOS, where it starts too late to see the host's SIGPIPE."""
    # Unlike signal.signal, these work on any thread.
    python, sigpipe = ctypes.PyDLL(None), 13
    python.PyOS_getsig.restype = c_void_p
    handler = c_void_p(python.PyOS_getsig(sigpipe))
    library = ctypes.CDLL(path)
    library.pinfold_abi_version()  # Waits for the library's start-up.
    python.PyOS_setsig(sigpipe, handler)
    return library


def load(path: str) -> ctypes.CDLL:
    request = (c_uint64, c_char_p, c_size_t, c_char_p, c_size_t)
    try:
        library = _open_keeping_sigpipe(path) if sys.platform == "darwin" else ctypes.CDLL(path)
        version = library.pinfold_abi_version()
    except (OSError, AttributeError) as error:
        raise KeeperError(f"cannot load {path}: {error}") from None
    if version != _ABI_VERSION:
        raise KeeperError(f"{path} has ABI version {version}, and this package {_ABI_VERSION}")
    library.pinfold_session_open.argtypes = (c_void_p,)
    library.pinfold_session_close.argtypes = (c_uint64,)
    library.pinfold_inbox_open.argtypes = (c_uint64, c_void_p)
    library.pinfold_inbox_close.argtypes = (c_uint64,)
    library.pinfold_watch.argtypes = (c_uint64, c_void_p, c_void_p)
    library.pinfold_watch_socket.argtypes = (c_uint64, c_ssize_t)
    library.pinfold_send.argtypes = request
    library.pinfold_receive.argtypes = (c_uint64, c_int32, c_void_p)
    library.pinfold_call.argtypes = (*request, c_int32, c_void_p)
    library.pinfold_free.argtypes = (c_void_p,)
    library.pinfold_free.restype = None
    return library
