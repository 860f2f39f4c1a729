"""What a trial would have done to the user's own files."""

from __future__ import annotations

import os
from collections.abc import Iterator


def with_folders(path: str) -> Iterator[str]:
    """An absolute path, and then each folder that it lies in."""
    yield path
    while (folder := os.path.dirname(path)) != path:
        yield (path := folder)


class Changes:
    """Paths are absolute. Files that the trial made itself do not count, but those that it moved do."""

    def __init__(self) -> None:
        self.overwritten: set[str] = set()
        self.deleted: set[str] = set()
        self.moved: dict[str, str] = {}
        self._arrived: set[str] = set()  # where moved files are now, with the folders around them

    def is_gone(self, path: str) -> bool:
        return any(place in self.deleted or place in self.moved for place in with_folders(path))

    def _is_the_users(self, path: str, is_on_disk: bool) -> bool:
        return path in self._arrived or (is_on_disk and not self.is_gone(path))

    def note_write(self, path: str, has_contents: bool) -> None:
        if self._is_the_users(path, has_contents):
            self.overwritten.add(path)

    def note_deletion(self, path: str, is_on_disk: bool) -> None:
        if self._is_the_users(path, is_on_disk):
            self.deleted.add(path)

    def note_move(self, source: str, target: str, is_on_disk: bool) -> bool:
        """Whether it is the user's."""
        if self._is_the_users(source, is_on_disk):
            self.moved[source] = target
        return source in self.moved

    def note_arrival(self, path: str) -> None:
        self._arrived.update(with_folders(path))
