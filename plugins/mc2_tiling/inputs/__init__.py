"""Read calls from files and flags."""
