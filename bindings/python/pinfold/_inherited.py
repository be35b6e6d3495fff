"""What a command inherits from a Linux thread, and a server can't read in /proc.

platform/internal/unix/hostcheck does the same for the library.
"""

from __future__ import annotations

import os
import sys

_GET_SECCOMP, _GET_SECUREBITS, _GET_TIMERSLACK, _GET_MDWE = 21, 27, 30, 66
_SESSION_KEYRING, _USER_SESSION_KEYRING = -3, -5
_KEYCTL_AND_REQUEST_KEY = {"x86_64": (250, 249), "aarch64": (219, 218)}

if sys.platform == "linux":
    _key_calls = _KEYCTL_AND_REQUEST_KEY.get(os.uname().machine) if sys.maxsize >> 32 else None
    try:
        from ctypes import PyDLL, c_long

        _libc: PyDLL | None = PyDLL(None)
    except (ImportError, OSError):
        _libc = None  # A static Python has no way to change these either.

    def thread_state() -> object:
        if _libc is None:
            return None
        asked = _GET_SECCOMP, _GET_SECUREBITS, _GET_TIMERSLACK, _GET_MDWE
        zero = c_long()
        state = [_libc.prctl(option, zero, zero, zero, zero) for option in asked]
        state.append(_libc.personality(c_long(0xFFFFFFFF)))
        # A seccomp filter may answer a rare call by killing the host.
        if _key_calls and not state[0]:
            keyctl, request_key = _key_calls
            users = _libc.syscall(keyctl, 0, _USER_SESSION_KEYRING, 0)
            # To ask a thread that has no session keyring for it would install the user's.
            found = _libc.syscall(request_key, b"keyring", b"_uid_ses.%d" % os.getuid(), None, 0)
            has_none = users < 0 or found == users
            state.append(users if has_none else _libc.syscall(keyctl, 0, _SESSION_KEYRING, 0))
        return state

else:

    def thread_state() -> object:
        return None
