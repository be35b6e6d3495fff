"""What to write in place of subprocess's keywords and constants."""

from __future__ import annotations

_COMMAND_FIRST = "give the command as the first argument"
_IS_TEXT = 'leave it out, since output is text, or write encoding="bytes"'
_OWN_SESSION = "leave it out, since each command has its own session, and all of it is ended"
_OTHER_USER = "run the command through setpriv or sudo, or confine it with sandbox=True"
_NO_WINDOW = "leave it out, since a command gets no window, and all of it is ended"
_NOT_BUFFERED = 'leave it out, or write live_format="lines" for whole lines'

_INSTEAD = {
    **dict.fromkeys(("args", "argv", "command"), _COMMAND_FIRST),
    **dict.fromkeys(("text", "universal_newlines"), _IS_TEXT),
    **dict.fromkeys(("start_new_session", "process_group"), _OWN_SESSION),
    **dict.fromkeys(("user", "group", "extra_groups"), _OTHER_USER),
    **dict.fromkeys(("creationflags", "startupinfo"), _NO_WINDOW),
    **dict.fromkeys(("bufsize", "pipesize", "limit"), _NOT_BUFFERED),
    "capture_output": 'leave it out, since output is captured, or write stdout="inherit"',
    "close_fds": "leave it out, since a command gets only its streams and extra_pipes",
    "errors": 'invalid bytes become U+FFFD, so write encoding="bytes" to decode them yourself',
    "executable": 'write shell="/bin/zsh" to choose the shell, or put the program first in a list',
    "pass_fds": "write extra_pipes={fd: fd}, for descriptors from 3 to 63",
    "preexec_fn": "each command has its own session already. For limits write max_memory_bytes, "
    "max_cpu_time, max_processes or max_file_bytes, and to confine it write sandbox=True",
    "restore_signals": "leave it out, since a command starts with the default signal handlers",
    "wait": "write timeout, or follow a started job with progress(wait=...)",
    "umask": 'begin the command with "umask 077;", or call os.umask first',
}
# subprocess's constants are negative numbers, which no descriptor is.
_CONSTANTS = {-1: ("PIPE", '{}="pipe"'), -2: ("STDOUT", "merge=True"), -3: ("DEVNULL", '{}="null"')}

KEYWORDS = frozenset((*_INSTEAD, "shell", "stdin", "stdout", "stderr"))


def refuse_subprocess_habit(name: str, value: object) -> None:
    """Raise TypeError if this use of one of the KEYWORDS is subprocess's, and not pinfold's."""
    if name in _INSTEAD:
        raise TypeError(f"{name} is not an option of pinfold: {_INSTEAD[name]}")
    if name == "shell" and isinstance(value, bool):
        raise TypeError(
            f"shell={value} is not for pinfold: leave it out, since a string runs in a shell and "
            'a list runs without one. shell names the program, as in shell="/bin/zsh"'
        )
    if name != "shell" and hasattr(value, "__fspath__"):
        raise TypeError(f"{name} takes an open file, and not its path")
    if name != "shell" and type(value) is int and value in _CONSTANTS:
        constant, instead = _CONSTANTS[value]
        raise TypeError(
            f"{name}=subprocess.{constant} is not for pinfold: write {instead.format(name)}"
        )
