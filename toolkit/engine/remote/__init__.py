"""A client of the Remote Execution API v2. Only `client`, and what it imports, needs grpc."""

import os

# grpc reads these once, as it is imported. Its own log would garble ours, and we fork only to exec.
os.environ.setdefault("GRPC_VERBOSITY", "NONE")
os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")
