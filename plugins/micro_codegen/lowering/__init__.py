"""From a graph to loops of statements."""
