"""All that ci_ut adds to one `tk test`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ci_ut.arguments import check_arguments
from ci_ut.op_ut.layers import LAYERS
from ci_ut.op_ut.registry import has_library_tests, has_op_uts
from ci_ut.steps import step_tests
from toolkit import TestPlan, TkError, format_list

if TYPE_CHECKING:
    from toolkit import TestRequest

_OF_PANTS = re.compile(r"(?!python_tests?$)\w+_tests?|(experimental_)?test_shell_command").fullmatch
"""Whether a type that tk does not define is one of tests, such as `shunit2_tests`."""


def plan_tests(request: TestRequest) -> Iterator[TestPlan]:
    workspace, options = request.workspace, request.options
    has_ops, has_library = has_op_uts(workspace), has_library_tests(workspace)
    check_arguments(options, has_ops=has_ops, has_library=has_library, by_changes=request.changed is not None)
    if options.legacy:
        from ci_ut.op_ut.legacy import legacy_plan
        from ci_ut.op_ut.uts import Uts

        yield legacy_plan(workspace.shared(Uts), request)
        return
    if has_ops:
        yield from _op_plans(request)
    elif has_library and workspace.repository:
        from ci_ut.op_ut.library_tests import LibraryTests

        yield LibraryTests(workspace.repository, request).plan()
    else:
        from ci_ut.python.found.checkout import Checkout

        if workspace.shared(Checkout).tests:
            from ci_ut.python.found.plan import FoundTests

            yield FoundTests(request).plan()
    if request.changed is not None or request.specs or not options.suite:
        yield TestPlan(list(step_tests(request)))
        candidates = request.selection.targets if request.specs else workspace.targets
        if targets := [target for target in candidates if target.type_name in ("python_tests", "python_test")]:
            from ci_ut.python.python_tests import PythonTests

            yield PythonTests(request).plan(targets)
        theirs = [t for t in candidates if t.type_name not in workspace.target_types and _OF_PANTS(t.type_name)]
        if left := [target.address for target in theirs if request.changed is None or request.chain(target)]:
            yield TestPlan(notes=[f"left out: {format_list(left)}, which only Pants can run"])


def _op_plans(request: TestRequest) -> Iterator[TestPlan]:
    from ci_ut.op_ut.op_tests import OpTests
    from ci_ut.op_ut.package_tests import PackageTests
    from ci_ut.op_ut.uts import Uts

    uts, options = request.workspace.shared(Uts), request.options
    names = options.layer or uts.settings.layers
    layers = list(dict.fromkeys(layer for name in names for layer in (LAYERS if name == "all" else [name])))
    if options.simulator and "example" not in layers:
        raise TkError("--simulator is for the examples; add --layer example")
    unit_tests = OpTests(uts, request, layers)
    yield unit_tests.plan()
    if request.changed is not None or request.specs or not options.suite:
        yield PackageTests(uts, request, layers, unit_tests.impact).plan()
