"""Find the mistakes that plugin authors make, and word them."""

from __future__ import annotations

import inspect
import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING

import toolkit
from toolkit.errors import did_you_mean, nearest
from toolkit.logs import log

if TYPE_CHECKING:
    from pluggy import PluginManager

_ITEMS = {
    "tk_build": "Action",
    "tk_build_ops": "Action",
    "tk_codegen": "Generator",
    "tk_commands": "Command",
    "tk_ops": "Op",
    "tk_optimise": "Pass",
    "tk_test": "TestPlan",
    "tk_target_types": "subclass of Target with an alias",
    "tk_repository_kinds": "Path",
    "tk_inputs": "str",
    "tk_build_finished": "str",
    "tk_doctor": "tuple of three",
    "tk_next_steps": "tuple of two",
}
"""What each hook that answers with an iterable must put in it."""


def crash(when: str, error: BaseException) -> str:
    import traceback

    log.debug("".join(traceback.format_exception(error)))
    frame = traceback.extract_tb(error.__traceback__)[-1]
    place = "" if frame.filename.startswith("<") else f" at {frame.filename}:{frame.lineno}"
    return f"failed {when}: {type(error).__name__}: {error}{place}"


def unknown_argument(module: object, manager: PluginManager) -> str | None:
    for hook, caller in vars(manager.hook).items():
        function = getattr(module, hook, None)
        if callable(function) and caller.spec:
            for name in inspect.signature(function).parameters:
                if name not in caller.spec.argnames:
                    return f"{hook} has no argument {name!r}: {did_you_mean(name, caller.spec.argnames)}"
    return None


def unmarked_hook(module: object, hooks: Collection[str]) -> str | None:
    for name in dir(module):
        function = getattr(module, name) if name.startswith("tk_") else None
        if not callable(function) or hasattr(function, "tk_impl") or hasattr(function, "tk_spec"):
            continue
        if name in hooks:
            return f"defines {name} without @hookimpl, so it would never be called"
        if close := nearest(name, hooks, cutoff=0.85):
            return f"defines {name}, which would never be called: did you mean {close}, with @hookimpl?"
    return None


def listed(answer: object) -> object:
    """Run an answer that is an iterator now, while its plugin is known."""
    return list(answer) if isinstance(answer, Iterator) else answer


def bad_answer(hook: str, answer: object) -> str | None:
    if hook == "tk_affected_ops" and not isinstance(answer, Mapping):
        return f"returned {answer!r:.80} from {hook}, but a dict was expected"
    if hook not in _ITEMS or (hook == "tk_test" and isinstance(answer, toolkit.TestPlan)):
        return None
    if isinstance(answer, str) or not isinstance(answer, Iterable):
        return f"returned {answer!r:.80} from {hook}, but a list was expected"
    for item in answer:
        if not _fits(hook, item):
            return f"offered {item!r:.80} in {hook}, where each item must be of the type {_ITEMS[hook]}"
    return None


def _fits(hook: str, item: object) -> bool:
    if hook == "tk_target_types":
        return isinstance(item, type) and issubclass(item, toolkit.Target) and hasattr(item, "alias")
    if hook == "tk_repository_kinds":
        return isinstance(item, os.PathLike)
    if hook in ("tk_doctor", "tk_next_steps"):
        return isinstance(item, tuple) and len(item) == (3 if hook == "tk_doctor" else 2)
    return isinstance(item, str if _ITEMS[hook] == "str" else getattr(toolkit, _ITEMS[hook]))
