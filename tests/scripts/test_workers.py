import os
import signal
import threading
from functools import partial

import pytest
import torch

from pentathlon.scripts.experiments.workers import ATTEMPTS, Failure, in_process, open_workers


def test_a_task_that_raises_or_kills_its_worker_costs_no_other(tmp_path):
    def die(name, lives):
        with (tmp_path / name).open("a") as deaths:
            deaths.write("x")
        if len((tmp_path / name).read_text()) <= lives:
            os.kill(os.getpid(), signal.SIGKILL)
        return "lived"

    lock = threading.Lock()
    tasks = [partial(die, "always", 99), lambda: 1 / 0, partial(die, "once", 1), lambda: lock.locked(), lambda: 5]
    with open_workers(2) as workers:
        results = dict(workers(tasks))
        assert dict(workers([os.getpid] * 2)).keys() == {0, 1}
    assert (results[1], results[2], results[4]) == (Failure("ZeroDivisionError: division by zero"), "lived", 5)
    assert "SIGKILL" in results[0].cause
    assert "pickle" in results[3].cause
    assert (tmp_path / "always").read_text() == "x" * ATTEMPTS


def test_local_processes_do_not_go_with_ray():
    with pytest.raises(ValueError, match="does not go with ray"), open_workers(2, "local"):
        pass


def test_a_task_in_this_process_gets_one_thread_and_gives_the_others_back():
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    inside, after = list(in_process([torch.get_num_threads])), torch.get_num_threads()
    torch.set_num_threads(before)
    assert (inside, after) == ([(0, 1)], 2)
