"""The `pinfold` command, which gives way to the executable in the package."""

import os
import signal
import sys

from ._errors import KeeperError
from ._session import find_executable

_FAILURE_OF_PINFOLD = 125


def main() -> None:
    try:
        executable = find_executable()
        if sys.platform == "win32":
            import subprocess

            signal.signal(signal.SIGINT, lambda *_: None)  # The console tells the child too.
            sys.exit(subprocess.call([executable, *sys.argv[1:]]))
        for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored_by_python, signal.SIG_DFL)
        os.execv(executable, ["pinfold", *sys.argv[1:]])
    except (KeeperError, OSError) as error:
        print(f"pinfold: {error}", file=sys.stderr)
        sys.exit(_FAILURE_OF_PINFOLD)


if __name__ == "__main__":
    main()
