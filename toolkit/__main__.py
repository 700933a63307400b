"""`python -m toolkit` is `tk`."""

from toolkit.cli.main import main

raise SystemExit(main())
