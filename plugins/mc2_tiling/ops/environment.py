"""The environment variables that change an answer."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from toolkit import TkError

DEFAULT_HCCL_BUFFSIZE = 200


class Environment(NamedTuple):
    buffsize: int = DEFAULT_HCCL_BUFFSIZE
    """The size of HCCL's buffer, in MiB."""
    deterministic: bool = False
    intra_pcie: bool = False
    intra_roce: bool = True
    fused_mc2: bool = False
    dp_size: str = "1"
    """As it is written, since only a call with serving flags reads it."""

    def with_variables(self, getenv: Callable[[str], str | None]) -> Environment:
        """A variable that is unset or empty changes nothing."""

        def switch(name: str, read: Callable[[str], bool], unset: bool) -> bool:
            return read(value) if (value := getenv(name)) else unset

        size = (getenv("HCCL_BUFFSIZE") or "").strip() or str(self.buffsize)
        if not (size.isdecimal() and len(size) < 10 and int(size) > 0):
            raise TkError(f"HCCL_BUFFSIZE is {size!r:.40}; set it to a whole number of MiB, such as 200, or unset it")
        # Each is compared as its reader in upstream compares it.
        return Environment(
            int(size),
            switch("HCCL_DETERMINISTIC", lambda value: value.lower() == "true", self.deterministic),
            switch("HCCL_INTRA_PCIE_ENABLE", lambda value: value == "1", self.intra_pcie),
            switch("HCCL_INTRA_ROCE_ENABLE", lambda value: value != "0", self.intra_roce),
            switch("VLLM_ASCEND_ENABLE_FUSED_MC2", lambda value: value.strip() != "0", self.fused_mc2),
            getenv("VLLM_DP_SIZE") or self.dp_size,
        )
