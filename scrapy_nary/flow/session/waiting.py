"""Tasks that wait for fetches with no output, which are made for what they do to the session.

Those fetches go one at a time. Each task holds, under ``then``, the key in the crawl's memory of what comes
after it, and the `once` keys of all that does.
"""

from collections.abc import Sequence
from dataclasses import replace

from scrapy_nary.flow.memory import Memory
from scrapy_nary.flow.tasks import Event, Task, decode, digest, encode


def take_tasks(events: list[Event], start: int = 0) -> list[Task]:
    """Take the tasks that ask for pages out of the events from `start` on."""
    tasks = [it for it in events[start:] if isinstance(it, Task) and not it.state.keys() & {"tries", "path"}]
    taken = set(map(id, tasks))
    events[start:] = [it for it in events[start:] if id(it) not in taken]
    return tasks


def in_turn(memory: Memory, first: Sequence[Task], later: Sequence[Task]) -> Sequence[Task]:
    """What to run now, so that each of `first` follows the one before, and then come all of `later`."""
    for task in reversed(first):
        if later:
            memory.claim(key := digest("then", task.id), encode([it.to_json() for it in later]))
            once = dict.fromkeys(name for it in (task, *later) for name in it.once)
            task = replace(task, once=tuple(once), state={**task.state, "then": key})
        later = [task]
    return later


def waiting_for(memory: Memory, task: Task) -> list[Task]:
    """The jobs of earlier releases hold the waiting task itself, in the place of a key."""
    stored = memory.owner(then := task.state["then"])
    return list(map(Task.from_json, decode(stored) if stored else [then]))
