"""The key of one call of `bisheng` or `ccec`."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from cmake_gen.kernel_cache.checkout import BuildSite, build_environment, folders_with, git_top, is_in
from cmake_gen.kernel_cache.direct.call import DirectCall, for_make
from cmake_gen.kernel_cache.files import KeyedFiles, digest
from cmake_gen.kernel_cache.includes import find_sources, path_options, variable_folders
from cmake_gen.kernel_cache.kernel import DEBUG_OPTION, DEPFILE, OUT, Compilation, Subject, put_file
from cmake_gen.kernel_cache.launcher import programs
from cmake_gen.kernel_cache.toolchain import CannSnapshots, home_of
from cmake_gen.kernel_cache.variables import VARIABLES_OF_BISHENG
from toolkit import Cann

_INSTALLED = re.compile(r"^/usr/include/|/(site|dist)-packages/|/include/python3")
_TARGET = "@TK_TARGET@"


@dataclass(frozen=True, kw_only=True)
class DirectKernel(Compilation):
    call: DirectCall
    named_files: list[str]
    """Objects, libraries and the like, from outside CANN."""

    def arguments(self, result: str) -> list[str]:
        # Not straight to the build's own files: another build may be writing those.
        depfile = ["-MT", _TARGET, "-MF", f"{result}/{DEPFILE}"] if self.call.depfile else []
        return [*self.call.words, *depfile, "-o", f"{result}/{OUT}/{self._name}"]

    def is_whole(self, result: Path) -> bool:
        return (result / OUT / self._name).is_file()

    def side_effect(self, result: Path) -> str:
        return next((name for name in os.listdir(result / OUT) if name != self._name), "")

    def deliver(self, result: Path) -> None:
        call, output = self.call, Path(self.call.absolute(self.call.output))
        # The depfile goes first, so that a kill cannot leave a new object beside an old list of headers.
        if (depfile := result / DEPFILE).exists():
            text = self.checkout.escaped(for_make).unmarked(os.fsdecode(depfile.read_bytes()))
            depfile.write_bytes(os.fsencode(text.replace(_TARGET, " ".join(call.targets) or for_make(call.output))))
            put_file(depfile, Path(call.absolute(call.depfile)))
        if not self.is_whole(result):
            output.unlink(missing_ok=True)  # As clang does when it fails.
        for file in filter(Path.is_file, (result / OUT).iterdir()):
            put_file(file, output.with_name(file.name))

    def farm_files(self) -> list[str] | None:
        folders, forced = path_options(self.call.words)
        # A build folder outside the checkout lies elsewhere on a worker, so no relative path leads out of it.
        leaves = any(path.startswith("..") for path in (*self.call.sources, *folders, *forced, *self.call.values("-L")))
        if self.checkout.holds(os.path.realpath(self.compiler)) or (
            leaves and not is_in(self.call.cwd, self.checkout.root)
        ):
            return None
        return self.named_files

    @property
    def _name(self) -> str:
        return os.path.basename(self.call.output)


def understand(
    compiler: str, call: DirectCall, env: Mapping[str, str], start: str, toolchains: CannSnapshots, reads: KeyedFiles
) -> DirectKernel:
    """`start` is the checkout in which the command was started."""
    call.check()
    entries = list(map(call.absolute, call.sources))
    checkout = _checkout(start, call.cwd, entries[0], env).reached_by([*entries, env.get("PWD", call.cwd)])
    beside = os.path.dirname(os.path.realpath(compiler))
    toolchain = toolchains.get(home_of(compiler) or Cann.home_in(env), [compiler, *programs("ld.lld", beside)])

    named, forced = path_options(call.words)
    folders = list(map(call.absolute, (*named, *variable_folders(env))))
    forced = [os.path.join(folder, name) for name in forced for folder in (call.cwd, *folders)]
    sources = find_sources([*entries, *forced], folders, checkout, toolchain, reads, _is_followed)
    installed = KeyedFiles(toolchain.facts)
    files = {
        path: (reads if checkout.holds(path) else installed).digest(path) for path in _named_files(call, env, reads)
    }
    parts = {checkout.name(path): value for path, value in (files | sources.digests).items()}
    parts |= {f"${name}": digest(checkout.marked(env[name])) for name in VARIABLES_OF_BISHENG if env.get(name)}
    words = (os.path.basename(compiler), os.path.basename(call.output), *call.words)
    parts |= {
        "the command line": digest(list(map(checkout.marked, words))),
        "the working folder": digest(checkout.marked(call.cwd)),
        # Its path too, which depfiles and warnings name. The compiler may take headers from the shell's CANN.
        "CANN": digest(toolchain.digest, toolchain.home, os.path.realpath(Cann.home_in(env) or toolchain.home or "/")),
    }
    return DirectKernel(
        identity=_identity(call, checkout),
        subject=subject(call),
        compiler=compiler,
        cwd=call.cwd,
        env=env,
        checkout=checkout,
        toolchain=toolchain,
        sources=sources._replace(folders=[*sources.folders, *map(call.absolute, call.values("-L"))]),
        parts=parts,
        reads=(reads, installed),
        keeps_paths=any(map(DEBUG_OPTION.fullmatch, call.words)),
        call=call,
        named_files=[path for path in files if not (toolchain.home and is_in(path, toolchain.home))],
    )


def subject(call: DirectCall) -> Subject:
    return Subject("source", os.path.basename(call.sources[0] if call.sources else call.output))


def _identity(call: DirectCall, checkout: BuildSite) -> str:
    """CMake repeats a source's whole path inside that of its object."""
    text = " ".join(os.path.realpath(call.absolute(path)) for path in (call.sources[0], call.output))
    for path in checkout.places:
        text = text.replace(f"{path}/", "")
    return text


def _is_followed(path: str) -> bool:
    """Installed headers, such as torch's, are too many to scan for each call. The observed record holds them."""
    return not _INSTALLED.search(path)


def _checkout(start: str, cwd: str, source: str, env: Mapping[str, str]) -> BuildSite:
    source = os.path.realpath(source)
    root = start if is_in(source, start) or is_in(cwd, start) else git_top(os.path.dirname(source)) or start
    builds = [folder for folder in folders_with("CMakeCache.txt", cwd) if not is_in(root, folder)]
    return BuildSite(root, builds[-1] if builds else root, build_environment(env))


def _named_files(call: DirectCall, env: Mapping[str, str], reads: KeyedFiles) -> Iterator[str]:
    """Each library that -l may mean, and whatever else a word names: an object, say, or a linker script."""
    # Not a macro's value: catlass defines one as the name of the program that it then links in the same folder.
    words = [word for flag, word in pairwise(["", *call.words]) if flag != "-D" and not word.startswith("-D")]
    names = [part for word in words for part in {word, *re.split("[,=]", word)} if part and part[0] != "-"]
    if "-c" not in call.words:
        folders = (*call.values("-L"), *filter(None, env.get("LIBRARY_PATH", "").split(":")))
        files = [[name[1:]] if name[:1] == ":" else [f"lib{name}.so", f"lib{name}.a"] for name in call.values("-l")]
        names += [f"{folder}/{name}" for folder in folders for choices in files for name in choices]
    output = os.path.normpath(call.absolute(call.output))  # -Wl,-soname names it.
    found = (reads.locate(path) for path in map(call.absolute, names) if os.path.normpath(path) != output)
    return filter(None, found)
