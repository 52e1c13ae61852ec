"""The little that a crawl must remember beyond its tasks."""

from typing import Protocol


class Memory(Protocol):
    """Pages visited, hosts named and files written. It is shared by workers and kept for a resume."""

    def claim(self, key: str, owner: str) -> bool:
        """Give `key` to `owner` unless it has an owner already. True if `owner` now holds it.

        A task that runs again makes the same claims, so they need not be undone if it is cut short.
        """

    def claimed(self, key: str) -> bool:
        return self.owner(key) is not None

    def owner(self, key: str) -> str | None:
        """Who holds `key`. So a claim also keeps a text under a name."""


class LocalMemory(Memory):
    """The memory of a crawl that lives in one process and is not resumed."""

    def __init__(self) -> None:
        self._owners: dict[str, str] = {}

    def claim(self, key: str, owner: str) -> bool:
        return self._owners.setdefault(key, owner) == owner

    def owner(self, key: str) -> str | None:
        return self._owners.get(key)
