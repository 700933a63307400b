"""What a run read, as a value that can be stored and compared with another machine's disk."""

from __future__ import annotations

import json
import os
import re
import zlib
from collections.abc import Callable, Container, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from toolkit.engine.digests import digest_bytes

CONTENT, TYPE, NAMES, MATCHES, DESTINATION = "content", "type", "names", "matches", "destination"
"""What can be true of a path: a file's bytes; whether it is missing, a folder or a file of some size; the names in a
folder; those names that end in a suffix, for a path such as `folder/*.so`; and where its links lead."""

CHECKOUT = "."
"""The name of the checkout among the roots."""
BLIND = "blind::"
"""Not a question, but a note. Its value says why the other facts may be incomplete."""
OBSERVER = "observer::"
"""Whether tk has its library. A result that was made without it is not good enough where tk has it."""

PROCESSOR = "processor::"
"""The features of the processor, for a run that used `-march=native` or the like."""
_MOST_BYTES = 64 << 20
_IS_KEY = re.compile(r"\w+:(loader:/.+|(?!loader:)[^:]*:(/.*)?)", re.DOTALL).fullmatch


def question(kind: str, root: str, rest: str) -> str:
    """`rest` is the path below the root. It is empty or starts with a slash."""
    return f"{kind}:{root}:{rest}"


class Facts:
    """The answer that the disk gave to each `question`. An empty answer means that the path was missing."""

    def __init__(self, answers: Mapping[str, str]) -> None:
        self.answers = answers

    @cached_property
    def data(self) -> bytes:
        return zlib.compress(json.dumps(self.answers, sort_keys=True, separators=(",", ":")).encode(), 1)

    @cached_property
    def digest(self) -> str:
        return digest_bytes(self.data)

    @staticmethod
    def decode(data: bytes) -> Facts | None:
        """None unless it is well-formed: it may come from a server."""
        try:
            answers = json.loads(zlib.decompressobj().decompress(data, _MOST_BYTES))
            well_formed = all(_IS_KEY(key) and isinstance(answer, str) for key, answer in answers.items())
            if not well_formed or b"\0" in os.fsencode("".join(answers)):
                return None
        except (zlib.error, ValueError, AttributeError, RecursionError):
            return None
        facts = Facts(answers)
        facts.data = data
        return facts


NO_FACTS = Facts({})


@dataclass(frozen=True, slots=True)
class Record:
    inside: Facts = NO_FACTS
    """About the checkout."""
    outside: Facts = NO_FACTS
    """About the system and the known roots. Many runs share this part, so it is stored and checked once."""
    private: Facts = NO_FACTS
    """About any other file, and the checkout's hidden files. It is never written to a cache."""
    unstable: str = ""
    """What changed during the run. No result may be stored with such a record."""
    local: bool = False
    """Set it if the result is good for this checkout alone, whatever the run read."""

    @property
    def parts(self) -> tuple[Facts, Facts, Facts]:
        return self.inside, self.outside, self.private

    @property
    def blind(self) -> str:
        """Why the run may have read more than this says; empty if tk saw it all."""
        return self.outside.answers.get(BLIND, "")

    @property
    def is_local(self) -> bool:
        return self.local or bool(self.private.answers)

    def merged(self, newer: Record) -> Record:
        """The record of two runs in one build folder. Where they disagree, no disk can match both."""
        pairs = list(zip(self.parts, newer.parts, strict=True))
        changed = (
            f"{key.split(':', 2)[2].lstrip('/')} changed between two runs"
            for old, new in pairs
            for key, answer in new.answers.items()
            if key != BLIND and old.answers.get(key, answer) != answer
        )
        inside, outside, private = (Facts({**old.answers, **new.answers}) for old, new in pairs)
        return Record(
            inside, outside, private, self.unstable or newer.unstable or next(changed, ""), self.local or newer.local
        )

    def without(self, paths: Iterable[str]) -> Record:
        """A copy with no facts about these files. The paths are relative to the checkout."""
        dropped = {question(kind, CHECKOUT, f"/{path}") for path in paths for kind in (CONTENT, TYPE, DESTINATION)}
        return self._filtered(lambda key: key not in dropped)

    def checkout_paths(self) -> set[str]:
        """The paths in the checkout that it has facts about, relative to the checkout."""
        return {path for part in (self.inside, self.private) for path in map(_checkout_path, part.answers) if path}

    def checkout_files(self) -> set[str]:
        """Those of `checkout_paths` whose content it holds."""
        keys = (key for part in (self.inside, self.private) for key in part.answers if key.startswith(CONTENT))
        return set(filter(None, map(_checkout_path, keys)))

    def only(self, paths: Container[str]) -> Record:
        """A copy that keeps, of its `checkout_paths`, only the facts about these."""
        return self._filtered(lambda key: (path := _checkout_path(key)) in paths or not path)

    def _filtered(self, keeps: Callable[[str], bool]) -> Record:
        inside, private = ({k: v for k, v in part.answers.items() if keeps(k)} for part in (self.inside, self.private))
        return replace(self, inside=Facts(inside), private=Facts(private))

    def pack(self) -> object:
        """A value for `save_state`."""
        return (*(part.data for part in self.parts), self.unstable, self.local)

    @staticmethod
    def unpack(value: object) -> Record | None:
        """None for anything that `pack` did not make."""
        match value:
            case (bytes(), bytes(), bytes(), str(unstable), bool(local)):
                inside, outside, private = map(Facts.decode, value[:3])  # type: ignore[arg-type]
                if inside and outside and private:
                    return Record(inside, outside, private, unstable, local)
        return None


def _checkout_path(key: str) -> str:
    _, root, rest = key.split(":", 2)
    return rest[1:] if root == CHECKOUT else ""
