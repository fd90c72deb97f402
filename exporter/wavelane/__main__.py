"""`python -m wavelane`."""

from wavelane.cli import run

raise SystemExit(run())
