"""What `tk optimise` finds out about a base case once the passes have run."""
