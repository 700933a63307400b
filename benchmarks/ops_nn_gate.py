"""Which ops the pull-request gate of ops-nn compiles for a change list.

It follows that repository's scripts/ci/check_pkg.sh (A2) and compile_ascend950_pkg.sh (A5) at e5c3fa932.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Sequence
from posixpath import basename

_IMAGE_MARK, _A2_SCRIPT = "scripts/ci/mirror_update_time.txt", "scripts/ci/check_pkg.sh"
_SHARED_HEADER = re.compile(r"[^/]+/(.*/)?[^/]*(common|utils)[^/]*/.*\.[hH]")


class Gate:
    def __init__(self, paths: Collection[str], read: Callable[[str], str]) -> None:
        """`paths` are the files of the main tree, and `read` gives the text of one."""
        self._paths = paths
        self._read = read
        self._folders = {match[2]: match[1] for path in paths if (match := re.match(r"([^/]+/([^/]+))/op_", path))}

    def packages_for_a2(self, changed: Sequence[str]) -> list[set[str]]:
        """One for each op whose folder has changed, built from nothing with all that the op depends on."""
        sources = (path for path in changed if not re.search(r"\.md$|/tests/|experimental", path))
        ops = {op for op in map(self._op_of, sources) if op and "common" not in self._folders[op]}
        if _IMAGE_MARK in changed:
            lists = re.findall(r"_ops_910b=\((.*)\)", self._read(_A2_SCRIPT))
            ops.update(op for op in re.findall(r"\w+", " ".join(lists)) if op in self._folders)
        return [self._with_dependencies(op) for op in sorted(ops)]

    def packages_for_a5(self, changed: Sequence[str]) -> list[set[str]]:
        """One, with no dependencies, of the ops in which an `arch35` file has changed or includes a shared header."""
        files = {path for path in changed if not re.search(r"\.md$|^experimental", path)}
        for header in [path for path in files if _SHARED_HEADER.fullmatch(path)]:
            files |= self._includers(header)
        ops = (self._op_of(path) for path in files if "/arch35/" in path)
        return [{op for op in ops if op and not re.search("common|utils", op)}]

    def _op_of(self, path: str) -> str:
        return next((name for name in path.split("/")[1:-1] if name in self._folders), "")

    def _with_dependencies(self, op: str) -> set[str]:
        ops = [op]
        for name in ops:
            text = "".join(self._read(f"{self._folders[name]}/{part}CMakeLists.txt") for part in ("", "op_host/"))
            words = re.findall(r"\w+", " ".join(re.findall(r"DEPENDENCIES([^)]*)", text)))
            ops += [word for word in dict.fromkeys(words) if word in self._folders and word not in ops]
        return set(ops)

    def _includers(self, header: str) -> set[str]:
        """By file name, directly or not, and in the header's own category alone."""
        category = header.partition("/")[0] + "/"
        sources = (path for path in self._paths if path.startswith(category) and path.endswith((".c", ".h", ".cpp")))
        includes = {path: "\n".join(re.findall("#include.*", self._read(path))) for path in sources}
        found = [header]
        for path in found:
            found += [other for other, lines in includes.items() if basename(path) in lines and other not in found]
        return set(found)
