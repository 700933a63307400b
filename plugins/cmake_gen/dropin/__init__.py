"""`tk codegen cmake`: a CMake file that takes the place of the repository's own."""
