"""Which files are C++."""

SOURCE_SUFFIXES = (".c", ".cc", ".cpp", ".cxx", ".asc", ".cce")
CPP_SUFFIXES = (*SOURCE_SUFFIXES, ".h", ".hh", ".hpp", ".hxx", ".inc", ".inl", ".tpp")
