"""Evaluate BUILD files as Pants does: Python without imports, in which a call declares a target."""

from __future__ import annotations

import builtins
import operator
import re
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import PurePosixPath
from types import SimpleNamespace
from typing import Any, NoReturn

from toolkit.errors import TkError
from toolkit.workspace.defaults import Defaults
from toolkit.workspace.files import WorkspaceFiles
from toolkit.workspace.parameters import Fields, Group, Parametrize


@dataclass(eq=False)
class Declaration:
    """One call in a BUILD file, not yet checked."""

    alias: str
    fields: Fields
    location: str
    positional: bool = False


class Symbol:
    """Any name that Python does not know. Calling it declares a target."""

    def __init__(self, alias: str, dialect: Dialect) -> None:
        self._alias = alias
        self._dialect = dialect

    def __repr__(self) -> str:
        return f"the {'target type' if self._is_type() else 'undefined name'} {self._alias}"

    def __str__(self) -> str:
        return self._alias if self._is_type() else self.__iter__()

    def __bool__(self) -> bool:
        return bool(str(self))

    def __iter__(self) -> NoReturn:
        if self._is_type():
            raise TypeError(f"{self!r} is not a list")
        raise NameError(f"name {self._alias!r} is not defined")

    def __getattr__(self, field: str) -> SimpleNamespace:
        """As in `python_sources.sources.default`."""
        if field.startswith("_") or field == "keys":  # `**` asks for `keys`.
            raise AttributeError(field)
        return SimpleNamespace(default=self._dialect.default_of(self._alias, field))

    def __call__(self, *positional: object, **fields: object) -> Declaration:
        return self._dialect.declare(self._alias, positional, fields)

    def _is_type(self) -> bool:
        return self._dialect.type_defaults(self._alias) is not None


def _by_version(compare: Callable[[Any, Any], object]) -> Callable[[object, object], bool]:
    def order(version: object) -> tuple[object, ...]:
        match = re.fullmatch(r"v?(\d+(?:\.\d+)*)\.?(?:(dev|a|b|rc)(\d+))?", str(version))
        if not match:
            raise TkError(f"{str(version)!r} is not a version; write one like '2.17' or '2.30.0rc1'")
        release = [*map(int, match[1].split(".")), 0, 0][:3]
        return release, ("dev", "a", "b", "rc", None).index(match[2]), int(match[3] or 0)

    return lambda ours, other: bool(compare(order(ours), order(other)))


class Version(str):
    """`PANTS_VERSION`, which compares with strings as a version."""

    __hash__ = str.__hash__
    __eq__, __ne__ = _by_version(operator.eq), _by_version(operator.ne)
    __lt__, __le__ = _by_version(operator.lt), _by_version(operator.le)
    __gt__, __ge__ = _by_version(operator.gt), _by_version(operator.ge)


class _Builtins(dict[str, object]):
    def __init__(self, dialect: Dialect) -> None:
        super().__init__(vars(builtins))
        self._dialect = dialect

    def __missing__(self, name: str) -> Symbol:
        return self.setdefault(name, Symbol(name, self._dialect))  # type: ignore[return-value]


class Dialect:
    """Runs one BUILD file at a time."""

    def __init__(
        self,
        files: WorkspaceFiles,
        getenv: Callable[[str], str | None],
        preludes: Collection[str],
        *,
        pants_version: str,
        type_defaults: Callable[[str], Mapping[str, object] | None],
    ) -> None:
        """`type_defaults` gives the default of each field of a target type; None for a name that is no type."""
        self.type_defaults = type_defaults
        self._files = files
        self._path = ""
        self._declared: list[Declaration] = []
        self._defaults = Defaults()
        self._builtins = _Builtins(self)
        self._builtins.update(
            __import__=_refusal("BUILD files cannot import; put shared code in a Pants macro file"),
            open=_refusal("BUILD files cannot read files; name them in `sources`"),
            load=_refusal("load() is Bazel's; target types need no loading here"),
            glob=_refusal('glob() is Bazel\'s; write the patterns themselves, as in sources=["*.cpp"]'),
            select=_refusal("select() is Bazel's; use `chips`, or $TK_CHIP in the command"),
            env=lambda name, default=None: default if getenv(name) is None else getenv(name),
            build_file_dir=lambda: PurePosixPath(self._path).parent,
            parametrize=lambda *values, **named: Parametrize(values, named),
            PANTS_VERSION=Version(pants_version),
            __defaults__=self._set_defaults,
        )
        for path in preludes:
            self._builtins.update(self._execute(path))

    def evaluate(self, path: str, inherited: Defaults) -> tuple[list[Declaration], Defaults]:
        """The targets that a file declares, and the defaults that it hands down."""
        self._declared, self._defaults = [], inherited
        self._execute(path)
        return self._declared, self._defaults

    def declare(self, alias: str, positional: tuple[object, ...], fields: Fields) -> Declaration:
        frame = sys._getframe()
        while frame.f_code.co_filename != self._path and frame.f_back:
            frame = frame.f_back
        self._take_as_values(fields.values())
        self._declared.append(Declaration(alias, fields, f"{self._path}:{frame.f_lineno}", bool(positional)))
        return self._declared[-1]

    def default_of(self, alias: str, field: str) -> object:
        own = self.type_defaults(alias) or {"sources": ()}
        return self._defaults.of(alias, own).get(field, own.get(field))

    def _take_as_values(self, values: Iterable[object]) -> None:
        """A call that is another's argument, such as python_artifact(), makes a value and no target."""
        for inner in _declarations_in(values):
            if inner in self._declared:
                self._declared.remove(inner)

    def _set_defaults(
        self, *tables: dict[object, Fields], all: Fields | None = None, extend: bool = False, **_: object
    ) -> None:
        self._take_as_values((*tables, all))
        by_alias: dict[str, Fields] = {}
        for types, fields in (entry for table in tables for entry in table.items()):
            for kind in types if isinstance(types, tuple) else (types,):
                by_alias.setdefault(kind._alias if isinstance(kind, Symbol) else str(kind), {}).update(fields)
        self._defaults = self._defaults.changed(by_alias, None if all is None else dict(all), extend=extend)

    def _execute(self, path: str) -> dict[str, object]:
        self._path = path
        namespace: dict[str, object] = {"__builtins__": self._builtins}
        text = self._files.read_text(path)
        try:
            with redirect_stdout(sys.stderr):  # stdout is for results.
                exec(compile(text, path, "exec", dont_inherit=True), namespace)
        except SyntaxError as error:
            raise TkError(f"{path}:{error.lineno or 1}: {error.msg}") from None
        except (Exception, SystemExit) as error:
            import traceback

            lines = [line for f, line in traceback.walk_tb(error.__traceback__) if f.f_code.co_filename == path]
            kind = "" if isinstance(error, TkError) else f"{type(error).__name__}: "
            raise TkError(f"{path}:{lines[-1] if lines else 1}: {kind}{error}") from None
        return namespace


def _declarations_in(values: Iterable[object]) -> Iterator[Declaration]:
    for value in values:
        if isinstance(value, str):
            continue
        if isinstance(value, Declaration):
            yield value
        elif isinstance(value, (Parametrize, Group)):
            yield from _declarations_in((value.fields if isinstance(value, Group) else value.named).values())
        elif isinstance(value, (list, tuple, dict)):
            yield from _declarations_in((*value, *value.values()) if isinstance(value, dict) else value)


def _refusal(message: str) -> Callable[..., NoReturn]:
    def refuse(*_: object, **__: object) -> NoReturn:
        raise TkError(message)

    return refuse
