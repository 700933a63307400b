"""Import a repository's own plugin, always from its source."""

from __future__ import annotations

import os
import sys
from importlib.machinery import EXTENSION_SUFFIXES, ExtensionFileLoader, FileFinder, SourceFileLoader
from importlib.util import module_from_spec, spec_from_file_location
from types import CodeType, ModuleType

from toolkit.errors import TkError


class _FromSource(SourceFileLoader):
    """Bytecode is judged by size and mtime alone, so a quick edit would run the old code under the new key."""

    def get_code(self, fullname: str) -> CodeType:
        return compile(self.get_data(self.path), self.path, "exec", dont_inherit=True)


def import_local(name: str, root: str, path: str) -> ModuleType:
    file = top = os.path.normpath(os.path.join(root, path))
    if os.path.isdir(top):
        file = os.path.join(top, "__init__.py")

        def finder(folder: str) -> FileFinder:
            if not f"{folder}/".startswith(f"{top}/"):
                raise ImportError
            return FileFinder(folder, (_FromSource, [".py"]), (ExtensionFileLoader, EXTENSION_SUFFIXES))

        sys.path_hooks.insert(0, finder)
    spec = spec_from_file_location(f"tk_local_{name}", file, loader=_FromSource(f"tk_local_{name}", file))
    if not (file.endswith(".py") and os.path.isfile(file) and spec and spec.loader):
        raise TkError(f"pants.toml: [tk] local_plugins names {path!r}, which is no Python file or package")
    module = sys.modules[spec.name] = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
