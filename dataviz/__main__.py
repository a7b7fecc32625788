"""Run the command as ``python -m dataviz``."""

from dataviz.cli import main

raise SystemExit(main())
