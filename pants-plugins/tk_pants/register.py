"""What the backend offers to Pants."""

from __future__ import annotations

from pants.engine.target import Target

from tk_pants import inputs, package, test
from tk_pants.targets import TARGET_TYPES


def target_types() -> list[type[Target]]:
    return [*TARGET_TYPES, inputs.InputsTarget]


def rules() -> list[object]:
    return [*inputs.rules(), *package.rules(), *test.rules()]
