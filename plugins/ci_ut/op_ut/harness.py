"""The files that could break any op's UT in a layer: the harness, the build scripts, and code that all UTs link."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

from toolkit import matches_globs
from toolkit.repo import Program
from toolkit.sources import CPP_SUFFIXES, HEADER_SUFFIXES, SOURCE_SUFFIXES

if TYPE_CHECKING:
    from ci_ut.op_ut.layers import Layer
    from ci_ut.op_ut.uts import Uts


class Harness:
    def __init__(self, uts: Uts, layer: Layer) -> None:
        self._repository = repository = uts.repository
        self._settings = settings = uts.settings
        self._layer = layer
        trees = [f"{tree}/" for tree in repository.kind.trees]
        self._categories = tuple(f"{tree}{name}/" for tree in ("", *trees) for name in repository.categories)
        self._own = tuple(pattern.replace("{ut}", settings.harness_dir) for pattern in layer.harness)
        above = (*trees, *self._categories, "tests/", "tests/ut/", f"{settings.harness_dir}/")
        cmake_files = (f"{folder}CMakeLists.txt" for folder in above)
        self.globs = (repository.kind.script, "pants.toml", *settings.harness, *cmake_files, *self._own)

    def holds(self, path: str) -> bool:
        """A shared header does not count here, but by who includes it."""
        if self._repository.owner(path):
            return False
        is_linked = not path.endswith(HEADER_SUFFIXES) and matches_globs(path, self._layer.linked)
        is_foreign = self._repository.sources.is_third_party(path)
        return is_linked or is_foreign or matches_globs(path, self.globs) or self.is_script(path)

    def is_script(self, path: str) -> bool:
        """Any file of the build that is no C++ counts, unless it is known that UTs do without it."""
        sources, path = self._repository.sources, path.removesuffix("/*")
        in_an_op = path.startswith(self._categories) and not (path.endswith(".cmake") and path.count("/") == 1)
        if in_an_op or path.endswith(CPP_SUFFIXES) or matches_globs(path, self._settings.not_in_uts):
            return False
        # People and CI leave reports in the checkout, which no script names.
        is_usual = f"{path}/".startswith("scripts/") or path.endswith((".cmake", "CMakeLists.txt"))
        return sources.is_source(path) and (is_usual or sources.is_named(path))

    @cached_property
    def program(self) -> Program:
        """What is compiled into every UT. A header that it includes affects them all."""
        globs, index = (*self._own, *self._layer.linked), self._repository.index
        folders = [glob.removesuffix("/**") for glob in globs if glob.endswith("/**") and glob[0] != "!"]
        files = (path for folder in folders for path in index.files_below(folder) if path.endswith(SOURCE_SUFFIXES))
        roots = tuple((path, "") for path in files if matches_globs(path, globs))
        # Shared host code is compiled with the host's include path in every layer.
        search = (*getattr(self._settings, f"{self._layer.name}_include_dirs"), *self._settings.host_include_dirs)
        return Program("", roots, tuple((False, folder) for folder in search if "{" not in folder))
