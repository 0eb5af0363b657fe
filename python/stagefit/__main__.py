"""The `stagefit` command."""

import signal
import sys

from . import _native


def main() -> int:
    """Runs the command line of this process, and returns its exit code."""
    # Python's own handler would only set a flag, which nothing looks at until the command has ended.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.main(["stagefit", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
