"""Where the runs of a study, a search or the demo happen: in this process, on all cores, or on a Ray cluster."""

import collections
import concurrent.futures
import contextlib
import functools
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol, TypeVar

import loky
import threadpoolctl

from pentathlon.options import whole_number
from pentathlon.scripts.experiments.environment_variables import variables

T = TypeVar("T")
ATTEMPTS = 3
"""How often a task is started before the death of its worker counts as the task's own fault."""
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class Failure(NamedTuple):
    """Stands in for the result of a task that raised, or that kept killing its worker."""

    cause: str

    @classmethod
    def of(cls, error: BaseException) -> "Failure":
        return cls(f"{type(error).__name__}: {' '.join(str(error).split()):.500}")


class Workers(Protocol):
    def __call__(self, tasks: Sequence[Callable[[], T]], /) -> Iterator[tuple[int, T | Failure]]:
        """Yields each task's index in the list with its result, as they finish."""


def attempt(task: Callable[[], T]) -> T | Failure:
    try:
        return task()
    except Exception as error:
        return Failure.of(error)


def _on_one_thread(task: Callable[[], T]) -> T | Failure:
    """Sums then come out the same wherever the task runs."""
    with contextlib.ExitStack() as restore:
        restore.enter_context(variables(_ONE_THREAD))  # For libraries that the task loads.
        if sys.modules.get("torch"):
            from pentathlon.trainers.deep.cores import using_threads

            restore.enter_context(using_threads(1))
        restore.enter_context(threadpoolctl.threadpool_limits(1))
        return attempt(task)


def in_process(tasks: Sequence[Callable[[], T]]) -> Iterator[tuple[int, T | Failure]]:
    return enumerate(map(_on_one_thread, tasks))


def _serve(lifeline: Any) -> None:
    """Ctrl-C is for the parent to handle, and a worker never outlives it."""

    def watch() -> None:
        with contextlib.suppress(EOFError, OSError):
            lifeline.recv()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


@functools.cache
def _lifeline(process: int) -> tuple[Any, Any]:
    """A pipe that this process holds open and never writes to, so that reading ends when the process dies."""
    return multiprocessing.Pipe(duplex=False)


def new_executor() -> Any:
    """One worker process. Unlike Python's own, it takes closures, and never runs the main script again."""
    reader, _ = _lifeline(os.getpid())
    return loky.ProcessPoolExecutor(1, initializer=_serve, initargs=(reader,), env=_ONE_THREAD)


class _Cores:
    """Each process has an executor of its own, because the death of one fails all the tasks of its executor."""

    def __init__(self, count: int) -> None:
        self._executors = [new_executor() for _ in range(count)]

    def _start(self, core: int, task: Callable[[], T]) -> "concurrent.futures.Future[T | Failure]":
        try:
            return self._executors[core].submit(_on_one_thread, task)  # type: ignore[no-any-return]
        except loky.BrokenProcessPool:
            self._executors[core] = new_executor()
            return self._start(core, task)

    def __call__(self, tasks: Sequence[Callable[[], T]]) -> Iterator[tuple[int, T | Failure]]:
        waiting = collections.deque((number, 1) for number in range(len(tasks)))
        idle = list(range(len(self._executors)))
        running: dict[concurrent.futures.Future[T | Failure], tuple[int, int, int]] = {}
        while waiting or running:
            while waiting and idle:
                core, (number, tries) = idle.pop(), waiting.popleft()
                running[self._start(core, tasks[number])] = core, number, tries
            for future in concurrent.futures.wait(running, return_when="FIRST_COMPLETED").done:
                (core, number, tries), error = running.pop(future), future.exception()
                idle.append(core)
                if isinstance(error, loky.BrokenProcessPool) and tries < ATTEMPTS:
                    waiting.appendleft((number, tries + 1))
                else:
                    yield number, future.result() if error is None else Failure.of(error)

    def close(self) -> None:
        for executor in self._executors:
            executor.shutdown(kill_workers=True)


def _on_ray(tasks: Sequence[Callable[[], T]]) -> Iterator[tuple[int, T | Failure]]:
    from pentathlon.scripts.cluster import on_cluster

    with contextlib.closing(on_cluster([functools.partial(_on_one_thread, task) for task in tasks], ATTEMPTS)) as done:
        for number, outcome in done:
            yield number, Failure.of(outcome) if isinstance(outcome, BaseException) else outcome


@contextlib.contextmanager
def open_workers(jobs: int | None = None, ray: str | None = None) -> Iterator[Workers]:
    """`jobs` processes, by default one a core; or the cluster at the address `ray`. One job is this process."""
    if ray is not None:
        if jobs is not None:
            raise ValueError("jobs counts local processes, so it does not go with ray")
        from pentathlon.scripts.cluster import connected

        with connected(ray):
            yield _on_ray
    elif (count := loky.cpu_count() if jobs is None else whole_number("jobs", jobs, 1, 1024)) == 1:
        yield in_process
    else:
        with contextlib.closing(_Cores(count)) as cores:
            yield cores
