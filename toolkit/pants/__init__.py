"""tk's side of the Pants backend, which itself is in pants-plugins/tk_pants."""
