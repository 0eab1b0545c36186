"""Ray: a private cluster that talks to nothing but loopback, and running tasks on that or on the user's own."""

import contextlib
import logging
import os
from collections.abc import Callable, Generator, Iterator, Sequence
from typing import Any
from unittest import mock

from pentathlon.extras import needs_extra
from pentathlon.scripts.experiments.environment_variables import variables

with needs_extra("ray"):
    import ray
    from ray._private import ray_constants
    from ray._private.node import Node
    from ray.cluster_utils import Cluster

LOOPBACK = "127.0.0.1"


@contextlib.contextmanager
def _loopback_only() -> Iterator[None]:
    """Or else Ray swaps a loopback address for the machine's public one, which it finds by routing to 8.8.8.8."""
    with (
        variables({ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR: "0"}),
        mock.patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
    ):
        yield


@contextlib.contextmanager
def loopback_cluster(nodes: int = 1, cpus: int | None = None) -> Iterator[Cluster]:
    """Start a Ray cluster on this machine that contacts nothing but loopback, and connect to it for a `with` block.

    With the dashboard and usage statistics off, Ray's API server would still ask the clouds' metadata addresses
    where it runs, and report that statistics are off. No setting stops that, so the server is never started.

    Args:
        nodes: The index of Ray nodes.
        cpus: The CPUs that each node offers. By default, all of this machine's.

    Yields:
        Ray's `Cluster`, which is shut down when the block ends.
    """
    with (
        _loopback_only(),
        variables({"RAY_USAGE_STATS_ENABLED": "0"}),
        mock.patch.object(Node, "start_api_server"),
        contextlib.ExitStack() as cleanup,
    ):
        cluster = Cluster()
        cleanup.callback(cluster.shutdown)
        for _ in range(nodes):
            cluster.add_node(num_cpus=cpus or os.cpu_count(), node_ip_address=LOOPBACK, include_dashboard=False)
        with connected(cluster.address):
            yield cluster


@contextlib.contextmanager
def connected(address: str) -> Iterator[None]:
    """Join the cluster at `address`, unless this program has joined one already."""
    with contextlib.ExitStack() as cleanup:
        if not ray.is_initialized():
            if address == "local":
                cleanup.enter_context(loopback_cluster())
            else:
                if address.partition(":")[0] in (LOOPBACK, "localhost"):
                    cleanup.enter_context(_loopback_only())
                ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
                cleanup.callback(ray.shutdown)
        yield


def _call(task: Callable[[], Any]) -> Any:
    return task()


def on_cluster(tasks: Sequence[Callable[[], Any]], attempts: int) -> Generator[tuple[int, Any], None, None]:
    """Run `tasks` on Ray. Yields each one's index and result, or Ray's error if it was lost `attempts` times."""
    call = ray.remote(num_cpus=1, max_retries=attempts - 1)(_call)
    running = {call.remote(task): index for index, task in enumerate(tasks)}
    try:
        while running:
            (done,), _ = ray.wait(list(running))
            try:
                outcome = ray.get(done)
            except ray.exceptions.RayError as error:
                outcome = getattr(error, "cause", None) or error
            yield running.pop(done), outcome
    finally:
        for unfinished in running:
            ray.cancel(unfinished, force=True)
