"""When to log in, and which pages to try again afterwards."""

from scrapy_nary.flow.tasks import Task

_MOST_FRUITLESS_LOGINS = 3


class LoginQueue:
    """Pages that find the session expired wait for one new login, and then go alone.

    If some of them get through, the session is merely short, and the others wait for the next login.
    If none does, logging in is no cure, and they are given up.
    """

    def __init__(self, *, has_login: bool) -> None:
        self._needs_first_login = has_login
        self._waiting: list[Task] = []
        self._retried = 0
        self._fruitless_logins = 0
        self._was_delayed = False

    @property
    def is_open(self) -> bool:
        """Whether other pages may be asked for."""
        return not (self._needs_first_login or self._waiting or self._retried)

    @property
    def needs_login(self) -> bool:
        return self._needs_first_login or bool(self._waiting)

    def expired(self, task: Task, *, was_delayed: bool) -> None:
        self._waiting.append(task)
        self._was_delayed |= was_delayed

    def give_up(self) -> list[Task]:
        """Once every response is in: the pages that logging in does not help."""
        retried, self._retried = self._retried, 0
        self._fruitless_logins = self._fruitless_logins + 1 if 0 < retried == len(self._waiting) else 0
        # Pauses between retries can outlast a session, and several pages can be unlucky at once.
        patience = _MOST_FRUITLESS_LOGINS if self._was_delayed else min(retried, 2)
        if not self._fruitless_logins or self._fruitless_logins < patience:
            return []
        hopeless, self._waiting, self._fruitless_logins = self._waiting, [], 0
        return hopeless

    def logged_in(self) -> list[Task]:
        """The pages to try again."""
        again, self._waiting = self._waiting, []
        self._needs_first_login, self._was_delayed, self._retried = False, False, len(again)
        return again
