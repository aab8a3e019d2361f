"""The `unbraid` command."""

import signal
import sys

from unbraid._native import main as run


def main() -> int:
    """Run the command, and return its exit status."""
    # The command answers Ctrl-C itself.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return run(["unbraid", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
