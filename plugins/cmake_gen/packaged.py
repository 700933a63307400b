"""The scripts and templates that come with this plugin, by their paths from its folder."""

from __future__ import annotations

import os
from functools import cache

from toolkit import read_text


@cache
def packaged_text(name: str) -> str:
    return read_text(os.path.join(os.path.dirname(__file__), name))
