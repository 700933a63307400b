"""The `sitecustomize` of every Python of a test: an adapter that it loads must be the one that tk has built.

It runs on the tests' Python, which may be older than tk's. torch loads its libraries through ctypes.
"""

from __future__ import annotations

import ctypes
import importlib.machinery
import importlib.util
import json
import os
import sys
from typing import Any

_HERE = os.path.dirname(os.path.abspath(__file__))
_SANDBOX = os.path.realpath(os.path.dirname(_HERE))
_load = ctypes.CDLL.__init__


class OtherCopy(BaseException):
    """It is no Exception, so that a test which catches those cannot go on with another library."""


def _checked(path: str) -> str:
    folder, name = os.path.split(path)
    place = json.loads(os.environ.get("TK_ADAPTERS", "{}")).get(name)
    if place is None or os.path.realpath(path).startswith(_SANDBOX + "/"):
        return path
    ours = os.path.join(_SANDBOX, place)
    if os.path.isfile(ours) and (not folder or folder.endswith("-packages")):
        return ours
    raise OtherCopy(f"{path} is not the {name} that tk built for this test; load {place}, or name it in the test")


def _load_ours(self: ctypes.CDLL, name: Any, *arguments: Any, **options: Any) -> None:
    _load(self, _checked(os.fsdecode(name)) if name else name, *arguments, **options)


if __name__ == "sitecustomize":
    ctypes.CDLL.__init__ = _load_ours  # type: ignore[method-assign]
    _hidden = importlib.machinery.PathFinder.find_spec(__name__, sys.path[sys.path.index(_HERE) + 1 :])
    if _hidden and _hidden.loader:
        _hidden.loader.exec_module(importlib.util.module_from_spec(_hidden))
