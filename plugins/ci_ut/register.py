"""The hooks of ci_ut."""

from __future__ import annotations

from typing import TYPE_CHECKING

from toolkit import hookimpl

if TYPE_CHECKING:
    from toolkit import Target, TestPlan, TestRequest

TK_API = 1
TK_TRACKS_READS = True


@hookimpl
def tk_target_types() -> list[type[Target]]:
    from ci_ut.steps import TestStep

    return [TestStep]


@hookimpl
def tk_test(request: TestRequest) -> TestPlan:
    from ci_ut.steps import step_tests
    from toolkit import TestPlan

    return TestPlan(list(step_tests(request)))
