"""The `[tk]` scope, and the processes that run tk."""

from __future__ import annotations

from collections.abc import Iterable

from pants.engine.env_vars import CompleteEnvironmentVars
from pants.engine.internals.session import SessionValues
from pants.engine.process import Process, ProcessCacheScope
from pants.option import option_types
from pants.option.subsystem import Subsystem

from tk_pants.client import SCHEMA, command_line

_OPTION_TYPES = {
    "bool": option_types.BoolOption,
    "int": option_types.IntOption,
    "float": option_types.FloatOption,
    "str": option_types.StrOption,
    "list": option_types.StrListOption,
    "dict": option_types.DictOption,
}


class Tk(Subsystem):
    options_scope = "tk"
    name = "tk"
    help = "The build and test toolkit for Ascend operators, which reads these settings from pants.toml."

    skip = option_types.SkipOption("test")

    def process(self, session: SessionValues, question: str, addresses: Iterable[str], *flags: str) -> Process:
        """Run `tk pants QUESTION` in the checkout, and capture what it leaves in the sandbox.

        Pants must not cache it: only tk knows the toolchain, and it has sandboxes and a cache of its own.
        """
        env = {**session[CompleteEnvironmentVars], **self._flags_as_variables()}
        return Process(
            (*command_line(question, env), "--into={chroot}", *flags, *(f"--address={spec}" for spec in addresses)),
            env=env,
            output_directories=(".",),
            description=f"tk pants {question}",
            cache_scope=ProcessCacheScope.PER_SESSION,
        )

    def _flags_as_variables(self) -> dict[str, str]:
        flagged = {key: self.options[key] for key in SCHEMA["settings"] if self.options.is_flagged(key)}
        return {
            f"TK_{key.upper()}": ",".join(value) if isinstance(value, (list, tuple)) else str(value)
            for key, value in flagged.items()
        }


for _key, _kind in SCHEMA["settings"].items():
    _default = {} if _kind in ("list", "dict") else {"default": None}
    _option = _OPTION_TYPES[_kind](f"--{_key.replace('_', '-')}", help=f"tk's setting `{_key}`.", **_default)
    setattr(Tk, f"setting_{_key}", _option)
