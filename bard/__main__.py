"""`python -m bard` is the `bard` command."""

import sys

from bard.cli import main

if __name__ == "__main__":
    sys.exit(main())
