"""What has changed, as git or the user's list says."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence


class Changes(list[str]):
    """Paths from the workspace root, deleted ones included, and what else is known of them."""

    def __init__(
        self,
        paths: Iterable[str],
        folders: Iterable[str] = (),
        earlier_text: Callable[[str], str | None] = lambda path: None,
        above: Iterable[str] = (),
    ) -> None:
        super().__init__(dict.fromkeys(paths))
        self.folders = list(dict.fromkeys(folders))
        """Those that may have been folders, of whose former files nothing is known."""
        self.earlier_text = earlier_text
        """A file's text before the change: empty if it is new, and None if that is not known.

        If a list fits several commits, it is all their texts, one after the other.
        """
        self.above = list(above)
        """The changed paths that lie above the workspace, in the same checkout. Each starts with `../`."""
        self.causes: dict[str, str] = {}
        """For a path that changed only through a symlink, the path that the link leads to."""

    @staticmethod
    def of(changed: Sequence[str]) -> Changes:
        return changed if isinstance(changed, Changes) else Changes(changed)

    def without(self, paths: Collection[str]) -> Changes:
        rest = Changes((path for path in self if path not in paths), self.folders, self.earlier_text, self.above)
        rest.causes = self.causes
        return rest

    def chain(self, path: str) -> tuple[str, ...]:
        """The chain from what was really changed to `path`."""
        return (*self.chain(self.causes[path]), path) if path in self.causes else (path,)
