"""Run by the tests' Python, which may be older than tk's, to describe itself: `probe.py CHECKOUT`."""

from __future__ import annotations

import importlib.util
import json
import os
import re
import sys
from collections.abc import Callable
from urllib.parse import unquote


def describe(checkout: str) -> dict[str, object]:
    def own(path: str) -> bool:
        """Whether it is among the checkout's sources, and not in an environment that is kept there."""
        real = os.path.realpath(path) + "/"
        return real.startswith(checkout + "/") and not re.search(
            r"/lib(64)?/python\d|-packages/", real[len(checkout) :]
        )

    def text_of(path: str) -> str:
        if not os.path.isfile(path):
            return ""
        with open(path, encoding="utf-8", errors="replace") as stream:
            return stream.read()

    folders = [folder for folder in sys.path if os.path.isdir(folder) and os.access(folder, os.R_OK)]
    entries = [entry for folder in folders if not own(folder) for entry in os.scandir(folder)]
    packages = [entry for entry in entries if entry.name.endswith("-info")]
    editable = [p for p in packages if _is_editable(text_of(f"{p.path}/direct_url.json"), own)]
    # An editable install is a folder on the path, a link, or a finder of setuptools.
    finders = [module for name, module in list(sys.modules.items()) if name.startswith("__editable__")]
    modules = [path for finder in finders for path in getattr(finder, "MAPPING", {}).values()]
    modules += [entry.path for entry in entries if entry.is_symlink()]
    roots = [*filter(own, folders), *(os.path.dirname(os.path.realpath(path)) for path in modules if own(path))]
    sections = (re.search(r"^\[pytest11]$([^\[]*)", text_of(f"{p.path}/entry_points.txt"), re.M) for p in editable)
    return {
        "has": [name for name in ("pytest", "xdist") if importlib.util.find_spec(name)],
        "identity": [sys.version, sorted(package.name for package in packages)],
        "roots": [os.path.realpath(root) for root in roots],
        "editable": bool(editable or roots),
        "plugins": [name for section in sections if section for name in re.findall(r"=\s*([\w.]+)", section[1])],
    }


def _is_editable(direct_url: str, own: Callable[[str], bool]) -> bool:
    url = re.search(r'"file://([^"]*)"', direct_url)
    return bool(url and re.search(r'"editable":\s*true', direct_url) and own(unquote(url[1])))


if __name__ == "__main__":
    del sys.path[0]
    print("\n" + json.dumps(describe(sys.argv[1])))
