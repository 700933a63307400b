"""Facts about the register API, and names, numbers and sizes as C++ text."""
