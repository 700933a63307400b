"""The public API of tk. With `toolkit.ir` and `toolkit.testing`, it is all that a plugin may import."""

__version__ = "0.1.0"

TYPE_CHECKING = False  # Importing `typing` would cost a no-op build a tenth of its time.
if TYPE_CHECKING:
    from toolkit.cmake import cmake_calls
    from toolkit.commands import Command, Report
    from toolkit.engine.action import Action, Pool, Result
    from toolkit.engine.trees import remove_tree
    from toolkit.errors import TkError, did_you_mean
    from toolkit.goals.build import Build
    from toolkit.goals.codegen import Generator
    from toolkit.goals.init import Scaffold
    from toolkit.goals.optimise import Kernel, Pass, run_passes
    from toolkit.goals.steps import shell_fields
    from toolkit.goals.test import Test, TestPlan, TestRequest
    from toolkit.hookspecs import hookimpl, hookspec
    from toolkit.logs import log
    from toolkit.text import (
        decode_text,
        format_size,
        format_table,
        parse_json,
        plural,
        read_text,
        wants_colour,
        write_text,
    )
    from toolkit.workspace.chips import Chip, ChipTable, Soc
    from toolkit.workspace.config import Config
    from toolkit.workspace.globs import matches_globs
    from toolkit.workspace.ops import Op, OpTest
    from toolkit.workspace.targets import Target
    from toolkit.workspace.workspace import Workspace

_HOMES = {
    "cmake": ("cmake_calls",),
    "commands": ("Command", "Report"),
    "engine.action": ("Action", "Pool", "Result"),
    "engine.trees": ("remove_tree",),
    "errors": ("TkError", "did_you_mean"),
    "goals.build": ("Build",),
    "goals.codegen": ("Generator",),
    "goals.init": ("Scaffold",),
    "goals.optimise": ("Kernel", "Pass", "run_passes"),
    "goals.steps": ("shell_fields",),
    "goals.test": ("Test", "TestPlan", "TestRequest"),
    "hookspecs": ("hookimpl", "hookspec"),
    "logs": ("log",),
    "text": (
        "decode_text",
        "format_size",
        "format_table",
        "parse_json",
        "wants_colour",
        "plural",
        "read_text",
        "write_text",
    ),
    "workspace.chips": ("Chip", "ChipTable", "Soc"),
    "workspace.config": ("Config",),
    "workspace.globs": ("matches_globs",),
    "workspace.ops": ("Op", "OpTest"),
    "workspace.targets": ("Target",),
    "workspace.workspace": ("Workspace",),
}

__all__ = [
    "Action",
    "Build",
    "Chip",
    "ChipTable",
    "Command",
    "Config",
    "Generator",
    "Kernel",
    "Op",
    "OpTest",
    "Pass",
    "Pool",
    "Report",
    "Result",
    "Scaffold",
    "Soc",
    "Target",
    "Test",
    "TestPlan",
    "TestRequest",
    "TkError",
    "Workspace",
    "cmake_calls",
    "decode_text",
    "did_you_mean",
    "format_size",
    "format_table",
    "hookimpl",
    "hookspec",
    "log",
    "matches_globs",
    "parse_json",
    "plural",
    "read_text",
    "remove_tree",
    "run_passes",
    "shell_fields",
    "wants_colour",
    "write_text",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for home, names in _HOMES.items():
            if name in names:
                globals()[name] = getattr(__import__(f"toolkit.{home}", fromlist=[name]), name)
                return globals()[name]
        raise AttributeError(f"module 'toolkit' has no attribute {name!r}")
