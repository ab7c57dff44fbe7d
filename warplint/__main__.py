"""`python -m warplint`."""

import sys

if __name__ == "__main__":
    if not sys.flags.safe_path:
        del sys.path[0]  # the working directory, where a checked file could stand in for a module and so be run

    from warplint.cli import main

    sys.exit(main())
