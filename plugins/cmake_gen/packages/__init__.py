"""Build `.run` packages with the `build.sh` of a repository or of a msopgen project."""
