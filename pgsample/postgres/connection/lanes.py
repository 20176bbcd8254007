"""Share many small tables among connections, where sharing out each table would gain nothing."""

import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import TypeVar

from pgsample.errors import ServerError
from pgsample.postgres.connection.snapshot import Server

Task = TypeVar("Task")

_FEWEST_TASKS_A_LANE = 4


def share_out(
    server: Server, label: str, tasks: Sequence[Task], work: Callable[[Server, Task], None]
) -> None:
    """Tasks start in order. The first exception stops them all, and is raised."""
    lanes = min(server.jobs, len(tasks) // _FEWEST_TASKS_A_LANE)
    waiting, lock = enumerate(tasks), threading.Lock()
    failures: list[BaseException] = []
    helping: list[Server] = []

    def drain(lane: Server) -> None:
        while not failures:
            with lock:
                taken = next(waiting, None)
            if taken is None:
                return
            if server.limits.progress:
                server.limits.progress(label, taken[0], len(tasks))
            work(lane, taken[1])

    def assist() -> None:
        with ExitStack() as stack:
            try:
                lane = stack.enter_context(server.lane(own_connection=True))
            except ServerError:
                return  # with no connection to spare, the first does all the work
            helping.append(lane)
            try:
                drain(lane)
            except BaseException as error:
                failures.append(error)

    if lanes <= 1:
        drain(server)
        return
    threads = [threading.Thread(target=assist, daemon=True) for _ in range(lanes - 1)]
    try:
        for thread in threads:
            thread.start()
        with server.lane(own_connection=False) as first:
            drain(first)
        for thread in threads:
            thread.join()
    except BaseException as error:
        failures.append(error)
        for lane in helping:
            lane.session.interrupt()
        for thread in threads:
            thread.join(timeout=1)
        raise
    if failures:
        raise failures[0]
