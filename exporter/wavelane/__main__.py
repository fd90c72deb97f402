"""`python -m wavelane`."""

from wavelane.cli import main

raise SystemExit(main())
