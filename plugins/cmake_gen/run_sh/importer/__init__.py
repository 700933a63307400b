"""`tk init`: import what the repository's own CMake builds."""
