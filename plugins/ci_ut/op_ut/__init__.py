"""The unit tests (UTs) of ops: which of them a change selects, and how build.sh runs them."""
