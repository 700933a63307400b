"""Understand one command line of `bisheng` or `ccec`, which take clang's options."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from cmake_gen.kernel_cache.kernel import Uncacheable
from toolkit.sources import SOURCE_SUFFIXES as CPP_SOURCE_SUFFIXES

COMPILERS = ("bisheng", "ccec")
SOURCE_SUFFIXES = (*CPP_SOURCE_SUFFIXES, ".aicpu")

_NAMES_OUTPUT = re.compile(r"(-o(?!bj|pt|rder)|--output=?|-MF|-MT|-MQ)(.*)", re.DOTALL)
_TAKES_A_WORD = re.compile(
    r"-[xIDULlBTezu]|-(include|imacros|isystem|iquote|idirafter|isysroot|mllvm|target)"
    r"|-X(clang|linker|assembler|preprocessor)|--(include|imacros|include-directory|sysroot|param)"
)
_USES_FURTHER_FILES = (
    r"@.*|--?(cce-)?save-temp.*|--coverage|-f(test-coverage|profile-.*|time-trace.*|stack-usage|modules.*)"
    r"|-fsave-optimization-record.*|-gsplit-dwarf.*|-(include|emit)-pch|-MJ.*|-Wp,-M.*|--serialize-diagnostics"
    r"|-Wl,(.*,)?--?(Map|dependency-file).*"
)
_REFUSED = {
    "the compiler also writes headers for {}": r"(-D)?GEN_ACLRT\b.*",
    "{} reads or writes further files": _USES_FURTHER_FILES,
    "{} depends on this machine": r"-m(arch|cpu|tune)=native",
    "tk does not know what an AI CPU kernel reads": r"(-x)?aicpu|--(cce|asc)-aicpu-lang|.*\.aicpu",
}
_CMAKE_TEST = re.compile(r"/CMakeFiles/(CMakeTmp|CMakeScratch|[\d.]+/CompilerId\w+)(/|$)")


@dataclass
class DirectCall:
    cwd: str
    words: list[str] = field(default_factory=list)
    """The arguments, less those that name the output, the depfile and its targets."""
    output: str = ""
    sources: list[str] = field(default_factory=list)
    targets: list[str] = field(default_factory=list)
    """Of the depfile, as make reads them."""
    named_depfile: str = ""

    @property
    def depfile(self) -> str:
        """Empty if the compiler writes none."""
        if "-MD" not in self.words and "-MMD" not in self.words:
            return ""
        return self.named_depfile or f"{os.path.splitext(self.output)[0]}.d"

    @property
    def is_kernel(self) -> bool:
        """Links are not, and nor are CMake's tests of the compiler."""
        return bool(self.sources or "-c" in self.words) and not _CMAKE_TEST.search(self.cwd)

    def absolute(self, path: str) -> str:
        return os.path.join(self.cwd, path)

    def values(self, flag: str) -> list[str]:
        """Of an option such as -L, whether they are joined to it or not."""
        pairs = pairwise([*self.words, ""])
        return [word[len(flag) :] or following for word, following in pairs if word.startswith(flag)]

    def check(self) -> None:
        for why, pattern in _REFUSED.items():
            if word := next(filter(re.compile(pattern).fullmatch, self.words), None):
                raise Uncacheable(why.format(word.partition("=")[0].removeprefix("-D")))
        if not self.sources:
            raise Uncacheable("tk cannot find the kernel's source file")
        for path in (self.output, self.depfile or self.output):
            place = self.absolute(path)
            if path in ("", "-") or os.path.islink(place) or (os.path.exists(place) and not os.path.isfile(place)):
                raise Uncacheable("its output is no plain file that -o names")


def parse_call(arguments: Sequence[str], cwd: str) -> DirectCall:
    call, rest, language = DirectCall(cwd), iter(arguments), ""
    for word in rest:
        if match := _NAMES_OUTPUT.fullmatch(word):
            value = match[2] or next(rest, "")
            match match[1]:
                case "-MF":
                    call.named_depfile = value
                case "-MT" | "-MQ":
                    call.targets.append(value if match[1] == "-MT" else for_make(value))
                case _:
                    call.output = value
            continue
        value = next(rest, "") if _TAKES_A_WORD.fullmatch(word) else ""
        call.words += [word, value] if value else [word]
        if word.startswith("-x"):
            language = word[2:] or value
        elif _is_source(word, language) and os.path.isfile(call.absolute(word)):
            call.sources.append(word)
    return call


def for_make(path: str) -> str:
    return re.sub(r"([ \t#])", r"\\\1", path).replace("$", "$$")


def _is_source(word: str, language: str) -> bool:
    if word.startswith(("-", "@")) or re.search(r"\.(o|a|so[.\d]*)$", word):
        return False
    return language not in ("", "none") or word.endswith(SOURCE_SUFFIXES)
