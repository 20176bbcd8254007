"""Threads that share a list of tasks: queries of a snapshot, tables of a scan, or shards."""

import logging
import threading
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from queue import SimpleQueue
from typing import Generic, TypeVar

from pgsample.errors import PgsampleError
from pgsample.postgres.connection.session import Session

Worker = TypeVar("Worker")
Task = TypeVar("Task")
Result = TypeVar("Result")

_SECONDS_BETWEEN_CANCELS = 0.1

logger = logging.getLogger(__name__)


class Workers(Generic[Worker]):
    """The calling thread, which works with `own`, and helper threads, which open their own.

    A helper takes no task until `open_helper` has given it a worker. So where a server or a
    pooler has no connection to spare, the calling thread does all the work without waiting.
    """

    def __init__(
        self, own: Worker, open_helper: Callable[[], AbstractContextManager[Worker]]
    ) -> None:
        self._own = own
        self._open_helper = open_helper
        self._helpers: dict[threading.Thread, SimpleQueue[_Batch[Worker] | None]] = {}

    def map(
        self,
        tasks: Sequence[Task],
        work: Callable[[Worker, Task], Result],
        *,
        jobs: int,
        sessions: Callable[[Worker, Task], Iterable[Session]],
        progress: Callable[[int, int], None] = lambda done, steps: None,
    ) -> list[Result]:
        """Each task's result, in order. Tasks start in order, `jobs` at a time.

        The first failure, or Ctrl-C, interrupts the `sessions` of the tasks that are running,
        and is raised once those have ended.
        """
        results: dict[int, Result] = {}

        def run(worker: Worker, index: int) -> None:
            results[index] = work(worker, tasks[index])
            progress(len(results), len(tasks))

        batch: _Batch[Worker] = _Batch(len(tasks), run, lambda w, i: sessions(w, tasks[i]))
        progress(0, len(tasks))
        try:
            self._start_helpers(min(jobs, len(tasks)) - 1)
            for inbox in self._helpers.values():
                inbox.put(batch)
            batch.drain(self._own)
            batch.wait()
        except BaseException as error:
            batch.fail(error)
            if not isinstance(error, Exception):  # Ctrl-C outranks an earlier failure
                raise
        if batch.failure:
            raise batch.failure
        return [results.pop(index) for index in range(len(tasks))]

    def close(self) -> None:
        """End the helpers. One that is still waiting for its connection ends when it gets it."""
        for inbox in self._helpers.values():
            inbox.put(None)
        for thread in self._helpers:
            thread.join(timeout=1)

    def _start_helpers(self, wanted: int) -> None:
        while len(self._helpers) < wanted:
            inbox: SimpleQueue[_Batch[Worker] | None] = SimpleQueue()
            thread = threading.Thread(target=self._help, args=(inbox,), daemon=True)
            thread.start()
            self._helpers[thread] = inbox

    def _help(self, inbox: "SimpleQueue[_Batch[Worker] | None]") -> None:
        try:
            with self._open_helper() as worker:
                while batch := inbox.get():
                    try:
                        batch.drain(worker)
                    except BaseException as error:
                        batch.fail(error)
        except PgsampleError as error:
            logger.info("Going on without a helper connection: %s", error)


class _Batch(Generic[Worker]):
    """The state of one `map`: the tasks not yet taken, those running, and the first failure."""

    def __init__(
        self,
        size: int,
        run: Callable[[Worker, int], None],
        sessions: Callable[[Worker, int], Iterable[Session]],
    ) -> None:
        self.failure: BaseException | None = None
        self._waiting = iter(range(size))
        self._run = run
        self._sessions = sessions
        self._running: dict[int, tuple[Worker, int]] = {}  # by thread
        self._changed = threading.Condition()

    def drain(self, worker: Worker) -> None:
        while True:
            with self._changed:
                self._end_task()
                if self.failure or (index := next(self._waiting, None)) is None:
                    return
                self._running[threading.get_ident()] = worker, index
            self._run(worker, index)

    def wait(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._running)

    def fail(self, error: BaseException) -> None:
        """Keep the first failure, and return when no task is running."""
        with self._changed:
            self._end_task()
            if self.failure is None:
                self.failure = error
                # Again and again: the server drops a cancel that overtakes its statement.
                while self._running:
                    for task in self._running.values():
                        for session in self._sessions(*task):
                            session.interrupt()
                    self._changed.wait_for(lambda: not self._running, _SECONDS_BETWEEN_CANCELS)
        self.wait()

    def _end_task(self) -> None:
        task = self._running.pop(threading.get_ident(), None)
        if task and self.failure:
            for session in self._sessions(*task):
                session.resume()
        self._changed.notify_all()
