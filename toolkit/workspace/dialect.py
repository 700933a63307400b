"""Evaluate BUILD files as Pants does: Python without imports, in which a call declares a target."""

from __future__ import annotations

import builtins
import itertools
import sys
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any, NoReturn

from toolkit.errors import TkError
from toolkit.workspace.files import WorkspaceFiles

Fields = dict[str, Any]
Defaults = dict[str, Fields]
"""Field values by target type; the key `*` is for every type."""


@dataclass(eq=False)
class Declaration:
    """One call in a BUILD file, not yet checked."""

    alias: str
    fields: Fields
    location: str
    positional: bool = False


@dataclass(frozen=True)
class Parametrize:
    choices: dict[str, object]


class Symbol:
    """Any name that Python does not know. Calling it declares a target."""

    def __init__(self, alias: str, dialect: Dialect) -> None:
        self.alias = alias
        self._dialect = dialect

    def __repr__(self) -> str:
        return f"the undefined name {self.alias}"

    def __format__(self, _: str = "") -> NoReturn:
        raise NameError(f"name {self.alias!r} is not defined")

    __str__ = __bool__ = __iter__ = __format__

    def __call__(self, *positional: object, **fields: object) -> Declaration:
        return self._dialect.declare(self.alias, positional, fields)


class _Builtins(dict[str, object]):
    def __init__(self, dialect: Dialect) -> None:
        super().__init__(vars(builtins))
        self._dialect = dialect

    def __missing__(self, name: str) -> Symbol:
        return self.setdefault(name, Symbol(name, self._dialect))  # type: ignore[return-value]


class Dialect:
    """Runs one BUILD file at a time."""

    def __init__(self, files: WorkspaceFiles, getenv: Callable[[str], str | None], preludes: Collection[str]) -> None:
        self._files = files
        self._path = ""
        self._declared: list[Declaration] = []
        self._defaults: Defaults = {}
        self._builtins = _Builtins(self)
        self._builtins.update(
            __import__=_refusal("BUILD files cannot import; put shared code in a Pants macro file"),
            open=_refusal("BUILD files cannot read files; name them in `sources`"),
            load=_refusal("load() is Bazel's; target types need no loading here"),
            glob=_refusal('glob() is Bazel\'s; write the patterns themselves, as in sources=["*.cpp"]'),
            select=_refusal("select() is Bazel's; use `chips`, or $TK_CHIP in the command"),
            env=lambda name, default=None: default if getenv(name) is None else getenv(name),
            build_file_dir=lambda: PurePosixPath(self._path).parent,
            parametrize=lambda *values, **named: Parametrize({**{str(v): v for v in values}, **named}),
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
        # A call that is another's argument, such as python_artifact(), makes a value and no target.
        for value in fields.values():
            for inner in _declarations_in(value):
                if inner in self._declared:
                    self._declared.remove(inner)
        self._declared.append(Declaration(alias, fields, f"{self._path}:{frame.f_lineno}", bool(positional)))
        return self._declared[-1]

    def _set_defaults(
        self, *tables: dict[object, Fields], all: Fields | None = None, extend: bool = False, **_: object
    ) -> None:
        defaults = dict(self._defaults) if extend else {}
        if all is not None:
            defaults["*"] = {**defaults.get("*", {}), **all}
        for types, fields in itertools.chain.from_iterable(table.items() for table in tables):
            for kind in types if isinstance(types, tuple) else (types,):
                alias = kind.alias if isinstance(kind, Symbol) else str(kind)
                defaults[alias] = {**defaults.get(alias, {}), **fields}
        self._defaults = defaults if extend or all is not None else {**self._defaults, **defaults}

    def _execute(self, path: str) -> dict[str, object]:
        self._path = path
        namespace: dict[str, object] = {"__builtins__": self._builtins}
        text = self._files.read_text(path)
        try:
            exec(compile(text, path, "exec", dont_inherit=True), namespace)
        except SyntaxError as error:
            raise TkError(f"{path}:{error.lineno or 1}: {error.msg}") from None
        except (Exception, SystemExit) as error:
            import traceback

            lines = [line for f, line in traceback.walk_tb(error.__traceback__) if f.f_code.co_filename == path]
            kind = "" if isinstance(error, TkError) else f"{type(error).__name__}: "
            raise TkError(f"{path}:{lines[-1] if lines else 1}: {kind}{error}") from None
        return namespace


def expand_parameters(fields: Fields) -> Iterator[tuple[str, Fields]]:
    """Each combination of `parametrize()` values, with the suffix that Pants gives its address."""
    varying = sorted(name for name, value in fields.items() if isinstance(value, Parametrize))
    if not varying:
        yield "", fields
        return
    for picks in itertools.product(*(fields[name].choices.items() for name in varying)):
        chosen = dict(zip(varying, picks, strict=True))
        suffix = ",".join(f"{name}={label}" for name, (label, _) in chosen.items())
        yield f"@{suffix}", {**fields, **{name: value for name, (_, value) in chosen.items()}}


def _declarations_in(value: object) -> Iterator[Declaration]:
    if isinstance(value, Declaration):
        yield value
    elif isinstance(value, (list, tuple, dict)):
        for item in value.values() if isinstance(value, dict) else value:
            if not isinstance(item, str):
                yield from _declarations_in(item)


def _refusal(message: str) -> Callable[..., NoReturn]:
    def refuse(*_: object, **__: object) -> NoReturn:
        raise TkError(message)

    return refuse
