"""The target type `test_step`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, cast

from toolkit import Target, TkError

if TYPE_CHECKING:
    from toolkit import Test, TestRequest


@dataclass(frozen=True, kw_only=True)
class TestStep(Target):
    """A bash command that passes by exiting 0, run in a sandbox from the BUILD file's folder, once for each chip."""

    __test__ = False
    alias = "test_step"

    command: str
    chips: tuple[str, ...] = ()
    env: tuple[str, ...] = ()
    tools: tuple[str, ...] = ()
    cann: bool = False
    timeout: float | None = None

    def __post_init__(self) -> None:
        if not self.command.strip():
            raise TkError("command is empty, so the test could never fail; give it one")
        if self.timeout is not None and not 0 < self.timeout < 1e9:
            raise TkError(f"timeout must be above 0, not {self.timeout}")


def step_tests(request: TestRequest) -> Iterator[Test]:
    from toolkit import Test, shell_fields

    for target, reason in request.targets(TestStep.alias):
        step = cast(TestStep, target)
        shell, env = shell_fields(step.command), request.workspace.variables(step.env)
        for chip in request.chips_of(step):
            action = request.action(
                step, chip, argv=shell["argv"], tools=(*shell["tools"], *step.tools), env=env, cann=step.cann
            )
            yield Test(action, reason)
