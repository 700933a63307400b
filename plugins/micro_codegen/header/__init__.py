"""From a graph to the header that holds its vector function."""
