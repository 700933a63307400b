"""Understand one command line of the kernel compiler, or say why not."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from cmake_gen.kernel_cache.files import KeyedFiles
from cmake_gen.kernel_cache.kernel import Uncacheable

_REQUIRED = ("main_func", "input_param", "soc_version", "output")
_OPTIONAL = (
    "aicore_num core_type deterministic dynamic_param_mode impl_mode kernel-template-input log op_debug_config "
    "op_mode op_relocatable_kernel_binary optional_input_mode optional_output_mode simplified_key_mode tiling_key"
)
_KNOWN = frozenset({*_REQUIRED, *_OPTIONAL.split()})


@dataclass(frozen=True)
class OpcCall:
    """Paths are absolute."""

    op_script: str
    """The generated Python file that names the kernel's source and options."""
    flags: Mapping[str, str]
    parameters: bytes
    op_type: str
    binaries: tuple[str, ...]
    """The names of its outputs start with these."""
    is_static: bool

    @property
    def op(self) -> str:
        return self.flags["main_func"]

    @property
    def identity(self) -> str:
        return " ".join((self.op_type, self.flags["soc_version"], *self.binaries))

    def arguments(self, output: str) -> list[str]:
        flags = {**self.flags, "output": output}
        return [self.op_script, *(f"--{name}={value}" for name, value in flags.items())]

    def check(self) -> None:
        if unknown := sorted(self.flags.keys() - _KNOWN):
            raise Uncacheable(f"tk does not know what --{unknown[0]} reads or writes")
        debug = self.flags.get("op_debug_config", "")
        if "dump" in debug or "/" in debug or "." in debug:
            raise Uncacheable(f"--op_debug_config={debug} reads or writes further files")
        if self.is_static:
            raise Uncacheable("a static shape runs the op's tiling function")


def parse_call(arguments: Sequence[str], cwd: str, reads: KeyedFiles) -> OpcCall:
    scripts = [word for word in arguments if not word.startswith("-")]
    flags = dict(word[2:].split("=", 1) for word in arguments if word.startswith("--") and "=" in word)
    if len(scripts) != 1 or len(flags) != len(arguments) - 1 or not all(map(flags.get, _REQUIRED)):
        raise Uncacheable("the command line is not one op script with --main_func, --input_param and the like")
    flags |= {name: os.path.join(cwd, flags[name]) for name in ("input_param", "output")}
    parameters = reads.generated(flags["input_param"])
    try:
        document = json.loads(parameters)
        entries = document["op_list"]
        binaries = tuple(str(entry["bin_filename"]) for entry in entries)
        if not all(name.isprintable() and "/" not in name for name in binaries):
            raise Uncacheable("a bin_filename is not the name of a file")
        static = any((sizes := list(_sizes(entry))) and min(sizes) >= 0 for entry in entries)
        return OpcCall(os.path.join(cwd, scripts[0]), flags, parameters, str(document["op_type"]), binaries, static)
    except (ValueError, LookupError, TypeError, RecursionError):
        raise Uncacheable("the parameter file is not an op_type with an op_list") from None


def _sizes(value: object) -> Iterator[int]:
    """Of all tensors, however they are nested. A negative one is dynamic."""
    if isinstance(value, dict):
        yield from value.get("shape") or ()
        value = list(value.values())
    for item in value if isinstance(value, list) else ():
        yield from _sizes(item)
