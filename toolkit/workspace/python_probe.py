"""Run by a user's Python, which may be older than tk's, to describe itself. Arguments: CHECKOUT MODULE..."""

from __future__ import annotations

import importlib.util
import json
import os
import re
import sys
import sysconfig
from collections.abc import Callable
from urllib.parse import unquote


def describe(checkout: str, *wanted: str) -> dict[str, object]:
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
    specs = filter(None, map(importlib.util.find_spec, wanted))
    return {
        "program": sys.executable,
        "version": sys.version,
        "folders": folders,
        "packages": sorted(package.name for package in packages),
        "modules": {spec.name: os.path.dirname(spec.origin) for spec in specs if spec.origin},
        "include": sysconfig.get_path("include"),
        "editable": bool(editable or roots),
        "editable_roots": [os.path.realpath(root) for root in roots],
        "pytest_plugins": [name for found in sections if found for name in re.findall(r"=\s*([\w.]+)", found[1])],
    }


def _is_editable(direct_url: str, own: Callable[[str], bool]) -> bool:
    url = re.search(r'"file://([^"]*)"', direct_url)
    return bool(url and re.search(r'"editable":\s*true', direct_url) and own(unquote(url[1])))


if __name__ == "__main__":
    del sys.path[0]
    print("\n" + json.dumps(describe(*sys.argv[1:])))
