"""What a pytest file needs of the machine, by its path and its text."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from toolkit import Devices, plural

if TYPE_CHECKING:
    from toolkit import PythonModules, Workspace

_CARDS = {"one": 1, "single": 1, "two": 2, "multi": 2, "four": 4, "eight": 8, "sixteen": 16}
_SERIES = {"310": "310p", "910": ""}
"""In a test's name, `310` means the 310P, and `910` means no chip in particular."""
_CARD_FOLDER = re.compile(rf"({'|'.join(_CARDS)}|\d+)_?cards?(?:_.*)?").fullmatch
_CHIP_FOLDER = re.compile(r"([a-z0-9]+)(?:_(\d{1,3}))?").fullmatch
_IMPORTS_NPU = re.compile(r"torch_npu\b(?:(?<=^import torch_npu)|(?<=^from torch_npu))", re.MULTILINE).search
_USES_NPU = re.compile(r"""npu(?:(?<=\.npu)[(.]|(?<=["']npu)["':]|(?<=torch_npu)\b)""").search
_LOOKS_FIRST = re.compile(r"is_available|device_count|importorskip|\bmock\b|\bpatch\b|monkeypatch").search
_REPLACES_NPU = re.compile(r"""sys\.modules\b[^\n]{0,60}?\s*["']torch_npu["']""").search
_HAS_CASE = re.compile(r"\b(?:pytest|unittest)\b|^def test\w*\(\)", re.MULTILINE).search
_MAY_HAVE_CASE = re.compile(r"def test|^class |import .*(?:\*|\b[Tt]est)", re.MULTILINE).search


class Needs(NamedTuple):
    devices: int = 0
    chips: tuple[str, ...] = ()
    """Any of them will do; none means every chip."""
    other: str = ""
    """What no single run of pytest can give it."""
    mocks_npu: bool = False
    """Whether it has a stand-in for torch_npu, where there is no device."""

    def unmet(self, workspace: Workspace) -> str:
        """Why it cannot run on this machine; otherwise empty."""
        if self.other or not self.devices:
            return self.other
        here, kind = workspace.shared(Devices), " or ".join(self.chips) or "Ascend"
        wanted = f"it needs {plural(self.devices, f'{kind} device')}"
        if here.count < self.devices:
            return f"{wanted}, and this machine has {here.count or 'none'}"
        if self.chips and here.chip and here.chip.name not in self.chips:
            return f"{wanted}, and this machine's chip is {here.chip.name}"
        return ""


def needs_of(workspace: Workspace, modules: PythonModules, test: str) -> Needs:
    """Where this cannot tell, the test needs nothing, and so it runs."""
    text, folders = modules.text(test), test.lower().split("/")[:-1]
    conftests = "\n".join(modules.text(path) for path in modules.around(test) if path.endswith(".py"))
    mocks = bool(_REPLACES_NPU(conftests) or _REPLACES_NPU(text))
    devices = _devices_by_folder(workspace, folders)
    if not devices and not mocks:
        imported = (path for name in modules.source(test).imports for path in modules.named(name)[:1])
        texts = (text, *(modules.text(path) for path in dict.fromkeys(imported) if path.endswith(".py")))
        uses = any(map(_IMPORTS_NPU, texts)) or (_USES_NPU(text) and not _LOOKS_FIRST(text))
        devices = int(bool(uses or ("e2e" in folders and _USES_NPU(conftests))))
    words = re.split(r"[/_.]", test) if devices else ()
    chips = tuple(dict.fromkeys(chip.name for word in words if (chip := workspace.chips.find(_SERIES.get(word, word)))))
    other = ""
    if "multi_node" in folders:
        other = "it needs several machines"
    elif _is_script(text, on_device=bool(devices)):
        other = "it is a script, and has no case that pytest can run"
    return Needs(devices, chips, other, mocks)


def _is_script(text: str, *, on_device: bool) -> bool:
    """A file that uses the device while it is imported counts as a test, even if it has no case."""
    if _HAS_CASE(text):
        return False
    if _MAY_HAVE_CASE(text):
        return "__main__" in text and "ArgumentParser(" in text  # Its test functions take those arguments.
    return "__main__" in text or not (on_device or "assert" in text)


def _devices_by_folder(workspace: Workspace, folders: Sequence[str]) -> int:
    """Folders are named as `a2`, `a3_2` for two devices, or `four_card`."""
    counts = [0]
    for folder in folders:
        if cards := _CARD_FOLDER(folder):
            counts.append(_CARDS.get(cards[1]) or int(cards[1]))
        elif (chip := _CHIP_FOLDER(folder)) and workspace.chips.find(chip[1]):
            counts.append(int(chip[2] or 1))
    return max(counts)
