"""Read a checkout whose own `build.sh` makes a `.run` package: its family, its ops and its includes."""
