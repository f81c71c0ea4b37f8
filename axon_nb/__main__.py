import sys

from axon_nb.cli import main

sys.exit(main())
