"""Read an op script without running it: the generated Python file that tells the compiler the source and options."""

from __future__ import annotations

import ast
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache

from cmake_gen.kernel_cache.kernel import Uncacheable

_OPTIONS = ("custom_compile_options", "custom_all_compile_options")
_WRITES_FILES = re.compile(r"(?<!\S)--?(save-temp|MD|MF|MMD)\S*|(?<!\S)@\S+")
_LISTED_TWICE = re.compile(rb"(custom_all_compile_options = \{'__ALLSOC__': \[)('[^]\n]{1,4000}'), \2\]")
_YEAR = re.compile(rb"^(?:#|Copyright).*\b20\d\d\b.*$", re.MULTILINE)


@dataclass(frozen=True)
class OpScript:
    text: bytes
    """Less the lines that hold the year."""
    literals: Mapping[str, list[str]]
    """The strings that it assigns to each variable."""
    folders: tuple[str, ...]
    """The folders that it names, from its own."""

    def options(self, env: Mapping[str, str]) -> list[str]:
        """Those of every SoC."""
        text = " ".join(word for name in _OPTIONS for word in self.literals[name])
        text = re.sub(r"\$\{(\w+)\}|\$(\w+)", lambda match: env.get(match[1] or match[2], match[0]), text)
        if found := _WRITES_FILES.search(text):
            raise Uncacheable(f"the option {found[0]} reads or writes further files")
        return text.split()

    def entry_files(self, folder: str) -> tuple[list[str], list[str]]:
        """Where the entry file may be. Generators differ in the order, but all try the second list last."""
        names = [*self.literals["ascendc_src_file"], *self.literals["src_file_dict"]]
        ops = [*self.literals["ascendc_src_dir"], *self.literals["ascendc_src_dir_ex"]]
        staged = f"{folder}/../ascendc"
        places = [f"{home}/{sub}" for home in (folder, *(f"{staged}/{op}" for op in ops)) for sub in ("", "op_kernel/")]
        first = [place + name for place in places for name in names]
        last = [f"{staged}/{op}/{op}.cpp" for op in ops] + [f"{staged}/{os.path.splitext(n)[0]}/{n}" for n in names]
        return first, last


@lru_cache(maxsize=1024)
def parse_op_script(text: bytes) -> OpScript:
    # vllm-ascend writes each op script twice, once with these options doubled, and a race decides which is compiled.
    text = _LISTED_TWICE.sub(rb"\1\2]", text)
    try:
        nodes = list(ast.walk(ast.parse(text)))
    except (SyntaxError, ValueError, RecursionError, MemoryError):  # The last two mean that it nests too deeply.
        raise Uncacheable("the op script is not Python") from None
    literals: dict[str, list[str]] = defaultdict(list)
    folders = []
    for node in nodes:
        match node:
            case ast.ImportFrom(module=str(module)) if module.startswith("pypto"):
                raise Uncacheable("the kernel is written in PyPTO, whose imports tk does not follow")
            case ast.Assign(targets=[ast.Name(id=name)]) if name.startswith(("ascendc_", "custom_", "src_file_dict")):
                if name in _OPTIONS and any(isinstance(part, (ast.Name, ast.Call)) for part in ast.walk(node.value)):
                    raise Uncacheable("the op script computes its compile options")
                literals[name] += _strings(node.value)
            case ast.Call(func=ast.Attribute(attr="join"), args=[ast.Name(id="PYF_PATH"), *parts]):
                if all(isinstance(part, ast.Constant) for part in parts):
                    folders.append("/".join(word for part in parts for word in _strings(part)))
    return OpScript(_YEAR.sub(b"", text), literals, tuple(dict.fromkeys(folders)))


def _strings(node: ast.expr | None) -> Iterator[str]:
    """In order, without the keys of dictionaries."""
    match node:
        case ast.Constant(value=str(text)):
            yield text
        case ast.Dict(values=items) | ast.List(elts=items) | ast.Tuple(elts=items):
            for item in items:
                yield from _strings(item)
