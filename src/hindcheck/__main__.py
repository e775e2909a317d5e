import sys

from hindcheck.cli import main

sys.exit(main())
