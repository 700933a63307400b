"""Hash, sandbox, run and cache actions. The engine knows nothing of ops or chips."""
