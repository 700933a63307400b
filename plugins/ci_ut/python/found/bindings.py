"""Which of the ops that Python can call an edit of a kernel or of a binding may change.

A *unit* counts as a whole: an op's folder, or a file of kernels. All other C++ is *glue*, which counts by function.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from difflib import SequenceMatcher
from functools import cache, cached_property
from typing import TYPE_CHECKING, NamedTuple

from ci_ut.python.chains import closure
from ci_ut.python.found.cpp_parts import REGISTERS, Part, cpp_parts
from toolkit import PythonModules
from toolkit.sources import CPP_SUFFIXES, HEADER_SUFFIXES, without_comments

if TYPE_CHECKING:
    from ci_ut.python.found.checkout import Checkout

_OP_PARTS = ("op_kernel", "op_host")
_OP_TYPE = re.compile(r"OP_ADD\(\s*(\w+)")
_API = re.compile(r"(aclnn\w+)GetWorkspaceSize")
_KERNEL = re.compile(r"__global__[^(;{]{0,200}?\bvoid\s+(?!__)(\w+)\s*\(")


class _AnyOp(Exception):
    """tk cannot tell how far the edit reaches."""


class _Name(NamedTuple):
    name: str
    origin: str = ""
    """The file that defines it; empty if any file may use it."""


class Bindings:
    def __init__(self, checkout: Checkout) -> None:
        self._checkout = checkout
        self._files = checkout.workspace.files
        self._code = cache(lambda path: without_comments(self._texts[path]))
        self._parts = cache(lambda path: list(cpp_parts(self._code(path))))
        self._unit = cache(self._unit_of)
        self._reached_by_unit = cache(lambda unit: self._reached({unit}))

    def ops_changed_by(self, path: str, earlier: Callable[[], str | None]) -> set[str]:
        """Their names in Python; none if it may be any. `earlier` gives the file's text before, if that is known."""
        try:
            if not self._checkout.is_of_others(path) and (unit := self._unit(path)):
                return self._reached_by_unit(unit)
            if path not in self._texts or not path.endswith(CPP_SUFFIXES) or (before := earlier()) is None:
                return set()
            old, new = list(cpp_parts(without_comments(before))), self._parts(path)
            blocks = (block for block in SequenceMatcher(None, old, new, False).get_opcodes() if block[0] != "equal")
            edited = [part for _, a, b, c, d in blocks for part in (*old[a:b], *new[c:d])]
            return set[str]().union(*(self._reached_by_part(part, path) for part in edited))
        except _AnyOp:
            return set()

    @cached_property
    def extensions(self) -> set[str]:
        """The names under which Python imports the compiled modules."""
        texts = (text for text in self._texts.values() if "PYBIND11_MODULE" in text or "PyInit_" in text)
        return {"_C", *(name for text in texts for name in re.findall(r"(?:PYBIND11_MODULE\(\s*|PyInit_)(\w+)", text))}

    def _reached_by_part(self, part: Part, path: str) -> set[str]:
        if part.kind in ("include", "other"):
            raise _AnyOp
        if part.kind == "registration":
            return set(part.names)
        return self._reached({_Name(name, path if path.endswith(HEADER_SUFFIXES) else "") for name in part.names})

    def _reached(self, changed: set[_Name | str]) -> set[str]:
        """Follow the units and the names whose behaviour may have changed to all that use them."""
        pending, ops = list(changed), set[str]()
        for item in pending:
            if isinstance(item, str):
                new: set[_Name | str] = {*self._offered_by(item), *self._built_on(item)}
                registries = (path for path in self._members.get(item, ()) if REGISTERS(self._texts[path]))
                parts = [(p, part) for p in registries for part in self._parts(p) if part.kind == "registration"]
            else:
                users = [path for path in self._seeing(item) if _has(self._texts[path], item.name)]
                new = {self._unit(path) for path in users if self._unit(path) and _has(self._code(path), item.name)}
                glue = ((path, part) for path in users if not self._unit(path) for part in self._parts(path))
                parts = [(p, part) for p, part in glue if _has(part.text, item.name) and part.kind != "include"]
            for path, part in parts:
                if part.kind == "other":
                    raise _AnyOp
                ops.update(part.names if part.kind == "registration" else ())
                new.update(_Name(name, path) for name in part.names if part.kind == "definition")
            pending += new - changed
            changed |= new
        if not ops:
            raise _AnyOp
        return ops

    def _offered_by(self, unit: str) -> Iterator[_Name]:
        """Its op types with their APIs, its kernels, and what it defines for the glue."""
        for path in (path for path in self._members.get(unit, ()) if path.endswith(CPP_SUFFIXES)):
            text = self._texts[path]
            types = [name for op_type in _OP_TYPE.findall(text) for name in (op_type, f"aclnn{op_type}")]
            yield from map(_Name, (*types, *_API.findall(text), *_KERNEL.findall(text)))
            if not all(map(self._unit, closure([path], self._includers))):
                yield from (_Name(name, path) for part in self._parts(path) for name in part.names)
            elif not path.endswith(HEADER_SUFFIXES):
                for part in self._parts(path):
                    defined = re.findall(r"\w+(?= ?\()", part.text) if part.kind == "other" else part.names
                    is_definition = part.kind != "declaration" and not part.text.startswith("static ")
                    yield from (_Name(name, path) for name in defined if is_definition and name in self._undefined)

    def _seeing(self, used: _Name) -> Iterable[str]:
        """The files that are compiled together with its definition, or with a declaration of it in the glue."""
        if not used.origin:
            return (path for path in self._texts if path.endswith(CPP_SUFFIXES))
        includers = closure([used.origin, *self._declarers.get(used.name, ())], self._includers)
        return includers.union(*(self._included[path] for path in includers if not self._unit(path)))

    def _built_on(self, unit: str) -> Iterator[str]:
        """The units that include its files or name it in CMake, and the op that it is a part of."""
        name = posixpath.basename(unit)
        others = closure(self._members.get(unit, ()), self._includers)
        others.update(path for path, text in self._texts.items() if path.endswith(".txt") and _has(text, name))
        yield from filter(None, map(self._unit, (*others, unit)))

    def _includers(self, path: str) -> frozenset[str]:
        return self._included_by.get(path, frozenset())

    def _unit_of(self, path: str) -> str:
        """Empty for glue."""
        for folder in filter(None, PythonModules.folders_above(path)):
            if any(name in _OP_PARTS for name in self._files.listing(folder).folders):
                return folder
        text = self._texts.get(path, "")
        return path if "__global__" in text and not REGISTERS(text) else ""

    @cached_property
    def _texts(self) -> dict[str, str]:
        paths = (path for path in self._checkout.native_sources if path.endswith((*CPP_SUFFIXES, "CMakeLists.txt")))
        own = (path for path in paths if not self._checkout.is_of_others(path) and self._files.exists(path))
        return {path: self._files.read_text(path, errors="replace") for path in own}

    @cached_property
    def _members(self) -> dict[str, list[str]]:
        members: dict[str, list[str]] = {}
        for path in self._texts:
            members.setdefault(self._unit(path) or "", []).append(path)
        return members

    @cached_property
    def _included(self) -> dict[str, set[str]]:
        """No include path is known. So a name means the file beside it, or else any that ends so, the nearest first."""
        by_name: dict[str, list[str]] = {}
        for path in self._texts:
            by_name.setdefault(posixpath.basename(path), []).append(path)

        def meant(includer: str, name: str) -> list[str]:
            if not (same_name := by_name.get(posixpath.basename(name), [])):
                return []
            if (beside := posixpath.normpath(posixpath.join(posixpath.dirname(includer), name))) in self._texts:
                return [beside]
            found = [p for p in same_name if f"/{p}".endswith("/" + name.rpartition("../")[2].removeprefix("./"))]
            own = [path for path in found if self._unit(path) == self._unit(includer) and "../" not in name]
            return own or [path for path in found if not self._unit(path) and "../" not in name] or found

        includes = self._checkout.workspace.index.includes
        names = {path: includes(path) if path.endswith(CPP_SUFFIXES) else () for path in self._texts}
        return {path: {file for name, _ in names[path] for file in meant(path, name)} for path in names}

    @cached_property
    def _included_by(self) -> dict[str, frozenset[str]]:
        found: dict[str, set[str]] = {}
        for includer, paths in self._included.items():
            for path in paths:
                found.setdefault(path, set()).add(includer)
        return {path: frozenset(includers) for path, includers in found.items()}

    @cached_property
    def _glue(self) -> list[tuple[str, Part]]:
        files = (path for path in self._members.get("", ()) if path.endswith(CPP_SUFFIXES))
        return [(path, part) for path in files for part in self._parts(path)]

    @cached_property
    def _declarers(self) -> dict[str, list[str]]:
        """For each function or class, the files of the glue that declare it."""
        found: dict[str, list[str]] = {}
        for path, part in self._glue:
            if part.kind == "declaration" or part.text.startswith(("class ", "struct ")):
                found.setdefault(part.names[0] if part.names else "", []).append(path)
        return found

    @cached_property
    def _undefined(self) -> set[str]:
        """The functions that the glue declares, and leaves to the units to define."""
        return self._declarers.keys() - {
            name for _, part in self._glue if part.kind == "definition" for name in part.names
        }


def _has(text: str, name: str) -> bool:
    """Also with the prefix and the suffix that CANN's generated code gives it."""
    pattern = rf"{name}(?:(?<!\w{name})|(?<=aclrtlaunch_{name}))(?:GetWorkspaceSize)?\b"
    return name in text and bool(re.search(pattern if name.isidentifier() else re.escape(name), text))
