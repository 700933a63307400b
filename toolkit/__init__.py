"""The public API of tk. With `toolkit.ir` and `toolkit.testing`, it is all that a plugin may import."""

# isort: skip_file
from toolkit.lazy import lazy_exports as lazy_exports

__version__ = "0.3.0"

TYPE_CHECKING = False  # Importing `typing` would cost a no-op build a tenth of its time.
if TYPE_CHECKING:
    from toolkit.cli.running import add_remote_arguments as add_remote_arguments, add_run_arguments as add_run_arguments
    from toolkit.sources.cmake_calls import cmake_calls as cmake_calls
    from toolkit.commands import Command as Command, Report as Report, answer_script_flags as answer_script_flags
    from toolkit.sources.cpp import Include as Include, cpp_includes as cpp_includes, cpp_strings as cpp_strings
    from toolkit.engine.action import Action as Action, Pool as Pool, Result as Result
    from toolkit.engine.locks import locked as locked
    from toolkit.engine.launch import Launch as Launch
    from toolkit.engine.observe.observer import Observer as Observer
    from toolkit.engine.observe.record import Record as Record
    from toolkit.engine.observe.scope import Scope as Scope
    from toolkit.engine.observe.watch import Watch as Watch
    from toolkit.engine.output_folder import OutputFolder as OutputFolder
    from toolkit.engine.scratch import scratch_folder as scratch_folder
    from toolkit.engine.signatures import (
        file_signature as file_signature,
    )
    from toolkit.engine.trees import remove_tree as remove_tree
    from toolkit.errors import TkError as TkError, did_you_mean as did_you_mean, located as located
    from toolkit.goals.action_cache import ActionCache as ActionCache
    from toolkit.goals.build import Build as Build
    from toolkit.goals.build_folder import BuildFolder as BuildFolder
    from toolkit.goals.codegen import Generator as Generator
    from toolkit.goals.graph_readers import (
        GraphFile as GraphFile,
        GraphInput as GraphInput,
        GraphReader as GraphReader,
        load_graphs as load_graphs,
    )
    from toolkit.goals.init import Scaffold as Scaffold
    from toolkit.goals.optimise import Kernel as Kernel, Pass as Pass, run_passes as run_passes
    from toolkit.goals.describe import ActionFields as ActionFields
    from toolkit.goals.pytest_run import pytest_fields as pytest_fields
    from toolkit.goals.run import run_build as run_build
    from toolkit.goals.shards import Shard as Shard
    from toolkit.goals.steps import shell_fields as shell_fields
    from toolkit.goals.test import Test as Test, TestPlan as TestPlan, TestRequest as TestRequest
    from toolkit.hookspecs import hookimpl as hookimpl, hookspec as hookspec
    from toolkit.logs import log as log
    from toolkit.machine import default_jobs as default_jobs
    from toolkit.output_flags import check_output_file as check_output_file
    from toolkit.state import load_state as load_state, save_state as save_state
    from toolkit.text import (
        decode_text as decode_text,
        format_list as format_list,
        format_size as format_size,
        format_table as format_table,
        input_name as input_name,
        paint as paint,
        parse_json as parse_json,
        plural as plural,
        read_text as read_text,
        split_list as split_list,
        wants_colour as wants_colour,
        write_text as write_text,
    )
    from toolkit.workspace.cann import Cann as Cann
    from toolkit.workspace.chips import Chip as Chip, ChipTable as ChipTable, Soc as Soc
    from toolkit.workspace.config import Config as Config
    from toolkit.workspace.devices import Devices as Devices
    from toolkit.workspace.files import Listing as Listing, WorkspaceFiles as WorkspaceFiles
    from toolkit.globs import matches_globs as matches_globs
    from toolkit.workspace.graph import TargetGraph as TargetGraph
    from toolkit.workspace.ops import Op as Op, OpRegistry as OpRegistry, OpTest as OpTest
    from toolkit.workspace.plugins.manager import Plugins as Plugins
    from toolkit.workspace.python import Python as Python
    from toolkit.workspace.python_modules import PythonModules as PythonModules
    from toolkit.workspace.settings import pants_list as pants_list
    from toolkit.workspace.specs import Selection as Selection
    from toolkit.workspace.targets import Target as Target
    from toolkit.workspace.toolchain import Toolchain as Toolchain
    from toolkit.workspace.workspace import Workspace as Workspace
else:
    __all__, __getattr__ = lazy_exports(
        __name__,
        {
            "cli.running": "add_remote_arguments add_run_arguments",
            "sources.cmake_calls": "cmake_calls",
            "commands": "Command Report answer_script_flags",
            "sources.cpp": "Include cpp_includes cpp_strings",
            "engine.action": "Action Pool Result",
            "engine.locks": "locked",
            "engine.launch": "Launch",
            "engine.observe.observer": "Observer",
            "engine.observe.record": "Record",
            "engine.observe.scope": "Scope",
            "engine.observe.watch": "Watch",
            "engine.output_folder": "OutputFolder",
            "engine.scratch": "scratch_folder",
            "engine.signatures": "file_signature",
            "engine.trees": "remove_tree",
            "errors": "TkError did_you_mean located",
            "goals.action_cache": "ActionCache",
            "goals.build": "Build",
            "goals.build_folder": "BuildFolder",
            "goals.codegen": "Generator",
            "goals.graph_readers": "GraphFile GraphInput GraphReader load_graphs",
            "goals.init": "Scaffold",
            "goals.optimise": "Kernel Pass run_passes",
            "goals.describe": "ActionFields",
            "goals.pytest_run": "pytest_fields",
            "goals.run": "run_build",
            "goals.shards": "Shard",
            "goals.steps": "shell_fields",
            "goals.test": "Test TestPlan TestRequest",
            "hookspecs": "hookimpl hookspec",
            "lazy": "lazy_exports",
            "logs": "log",
            "machine": "default_jobs",
            "output_flags": "check_output_file",
            "state": "load_state save_state",
            "text": "decode_text format_list format_size format_table input_name paint "
            "parse_json plural read_text split_list wants_colour write_text",
            "workspace.cann": "Cann",
            "workspace.chips": "Chip ChipTable Soc",
            "workspace.config": "Config",
            "workspace.devices": "Devices",
            "workspace.files": "Listing WorkspaceFiles",
            "globs": "matches_globs",
            "workspace.graph": "TargetGraph",
            "workspace.ops": "Op OpRegistry OpTest",
            "workspace.plugins.manager": "Plugins",
            "workspace.python": "Python",
            "workspace.python_modules": "PythonModules",
            "workspace.settings": "pants_list",
            "workspace.specs": "Selection",
            "workspace.targets": "Target",
            "workspace.toolchain": "Toolchain",
            "workspace.workspace": "Workspace",
        },
    )
