"""`probe.py LIBRARY` loads a tiling library as the kernel compiler does, and answers questions about it.

It prints the libraries that came with it, as one line of JSON. Then, for each op type on stdin, it prints the op's
structs. It is a process of its own, since the library is the user's code, and may crash, hang or print.
"""

import ctypes
import json
import os
import re
import signal
import sys

SECONDS = 120
"""For loading, and for each answer."""
_MOST_ANSWER_BYTES = 1 << 20


def _mapped_libraries() -> set[str]:
    with open("/proc/self/maps", "rb") as maps:
        return set(map(os.fsdecode, re.findall(rb"^\S+ r.xp [^/\n]*(/.*)$", maps.read(), re.MULTILINE)))


class Library:
    def __init__(self, path: str) -> None:
        self._register = ctypes.CDLL("libregister.so")
        before = _mapped_libraries()
        ctypes.CDLL(path).TbeLoadSoAndSaveToRegistry(os.fsencode(path))
        self.files = sorted(_mapped_libraries() - before)
        self._answer = ctypes.create_string_buffer(_MOST_ANSWER_BYTES)
        self._endings: list[tuple[bytes, int, str]] = []
        for file in self.files:
            with open(file, "rb") as stream:
                data = stream.read()
            self._endings += [(data, match.start(), match[1].decode()) for match in re.finditer(rb"(_\d+)\0", data)]

    def structs(self, op_type: str) -> dict[str, object]:
        """By name: the op's struct, those of its tiling keys, and all that they nest."""
        # The registry cannot list its names. Those of tiling keys are in the files, some only as the end of another.
        start = op_type.encode()
        names = [op_type, *{op_type + key for data, at, key in self._endings if data.endswith(start, 0, at)}]
        found: dict[str, object] = {}
        for name in names:
            ask, size = self._register.AscendCPyInterfaceGetTilingDefInfo, ctypes.c_size_t(len(self._answer))
            if name not in found and ask(name.encode(), self._answer, size):
                found[name] = struct = json.loads(self._answer.value)
                nested = filter(None, (field.get("structType") for field in struct["fields"] or ()))
                names += [other + ending for other in nested for ending in ("OpApi", "Op")]
        return found


def main(path: str) -> None:
    with open(os.dup(1), "w") as answers:
        os.dup2(2, 1)
        signal.alarm(SECONDS)
        library = Library(path)
        print(json.dumps(library.files), file=answers, flush=True)
        signal.alarm(0)
        for line in sys.stdin:
            signal.alarm(SECONDS)
            print(json.dumps(library.structs(json.loads(line)), sort_keys=True), file=answers, flush=True)
            signal.alarm(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
