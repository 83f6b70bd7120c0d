"""`python -m guard_gateway` is the `guard` command."""

import sys

from guard_gateway.cli.main import main

sys.exit(main())
