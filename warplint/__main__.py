"""`python -m warplint`."""

import sys

from warplint.cli import main

if __name__ == "__main__":  # a worker process that is spawned imports this module again
    sys.exit(main())
