"""Which files are C++."""

SOURCE_SUFFIXES = (".c", ".cc", ".cpp", ".cxx", ".asc", ".cce")
HEADER_SUFFIXES = (".h", ".hh", ".hpp", ".hxx")
CPP_SUFFIXES = (*SOURCE_SUFFIXES, *HEADER_SUFFIXES, ".inc", ".inl", ".tpp")
