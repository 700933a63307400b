"""`python -m toolkit` is `tk`."""

from tk_launcher import main

raise SystemExit(main())
