"""Loaded by every Python of a test whose environment has an editable install of the checkout.

Such an install leads out of the sandbox, to files that are not in the key. This leads it back.
It runs on the tests' Python, which may be older than tk's.
"""

from __future__ import annotations

import importlib.machinery
import importlib.util
import os
import re
import sys

_CHECKOUT = os.environ.get("TK_PYTEST_CHECKOUT", "")
_SANDBOX = os.environ.setdefault("TK_PYTEST_SANDBOX", os.getcwd())  # pytest starts at its top; its children may not.
_PRIVATE = (_SANDBOX + "/", os.environ.get("TMPDIR", _SANDBOX) + "/")


class SandboxFinder:
    @classmethod
    def find_spec(cls, name: str, *where: object) -> importlib.machinery.ModuleSpec | None:
        later = sys.meta_path[sys.meta_path.index(cls) + 1 :]
        specs = (finder.find_spec(name, *where) for finder in later if hasattr(finder, "find_spec"))  # type: ignore[arg-type]
        spec = next(filter(None, specs), None)
        real = os.path.realpath(spec.origin) if spec and spec.origin and spec.has_location else ""
        path = real[len(_CHECKOUT) :]
        if not real.startswith(_CHECKOUT + "/") or real.startswith(_PRIVATE) or _is_installed(path):
            return spec
        if not os.path.exists(_SANDBOX + path):
            fix = "import it by name, or add its target to the test's `dependencies`"
            raise ImportError(f"{path[1:]} is not among the inputs of this test; {fix}", name=name)
        return importlib.util.spec_from_file_location(name, _SANDBOX + path)


def _is_installed(path: str) -> bool:
    return bool(re.search(r"/lib(64)?/python\d|-packages/", path))


def _run_the_hidden_sitecustomize() -> None:
    others = sys.path[sys.path.index(os.path.dirname(__file__)) + 1 :]
    spec = importlib.machinery.PathFinder.find_spec(__name__, others)
    if spec and spec.loader:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


if _CHECKOUT:
    sys.meta_path.insert(0, SandboxFinder)
_run_the_hidden_sitecustomize()
