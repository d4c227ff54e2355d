"""Runs batches of tasks on a Dask cluster.

A Dask thread only waits on a process of the job's own. So an env that crashes takes no Dask worker
with it, threads do not contend for the GIL, and nothing of the job outlives it.
"""

import asyncio
import logging
import math
import threading
import time
import warnings
from collections import Counter
from concurrent.futures import CancelledError, Future
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from demoreel.dataset.jobs.messages import BatchReply, PackedJobs, TaskBatch, WorkerError
from demoreel.dataset.jobs.processes import WorkerPool
from demoreel.dataset.storage.disk import new_id
from demoreel.schemas.errors import InputError, describe

try:
    import distributed
except ImportError as error:
    raise InputError(
        "A cluster needs Dask. Install it with: pip install 'demoreel[cluster]'"
    ) from error

CONNECT_SECONDS = 10
IDLE_SECONDS = 10.0  # After this long with no batch, a machine stops the job's processes.
_RECOUNT_SECONDS = 2.0

logger = logging.getLogger("demoreel")


class ClusterPool:
    def __init__(self, address: str, packed: PackedJobs, most: int) -> None:
        self._address, self._most, self._closes_job = address, most, len(packed.jobs) > 1
        self._client = _connect(address)
        self._job_id, self._threads, self._counted_at = new_id(), 1, -math.inf
        self._executor = self._client.get_executor(pure=False)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            # As a task and not as scattered data, so that it outlives every worker that holds it.
            self._packed = self._client.submit(_deliver, packed, key=f"job-{self._job_id}")

    def seats(self) -> int:
        """Allow two batches a thread, so that no thread idles and an adaptive cluster grows."""
        if time.monotonic() - self._counted_at > _RECOUNT_SECONDS:
            try:
                threads = sum(self._client.nthreads().values())
            except Exception as error:
                raise self._lost(error) from error
            if self._threads and not threads:
                logger.warning("The cluster at %s has no workers. Waiting for some.", self._address)
            self._threads, self._counted_at = threads, time.monotonic()
        return min(2 * max(self._threads, 1), self._most)

    def submit(self, batch: TaskBatch) -> Future[BatchReply]:
        batch = replace(batch, closes_job=self._closes_job)
        try:
            out: Future[BatchReply] = self._executor.submit(
                run_batch, self._job_id, self._packed, batch
            )
        except Exception as error:
            raise self._lost(error) from error
        return out

    def reply(self, done: Future[BatchReply]) -> BatchReply:
        try:
            return done.result()
        except distributed.KilledWorker as error:  # Dask has tried it on several already.
            return BatchReply(death=f"went down with the Dask worker {error.last_worker.address}")
        except CancelledError as error:
            raise self._lost(error) from error
        except Exception as error:
            raise WorkerError(
                f"The cluster at {self._address} cannot run the job: {describe(error)}. Its "
                "scheduler and workers need the same demoreel and Dask as this machine."
            ) from error

    def close(self) -> None:
        with suppress(Exception):  # If the cluster is gone, idle workers end by themselves.
            self._executor.shutdown(wait=False)
            self._client.run(_dismiss, self._job_id, on_error="ignore")
        self._client.close()

    def _lost(self, error: BaseException) -> WorkerError:
        return WorkerError(
            f"The scheduler at {self._address} has gone ({type(error).__name__}). What is done is "
            "kept. Start it again, and repeat the command, with --resume if it has that option."
        )


def _connect(address: str) -> Any:
    is_file = address.endswith(".json") and "://" not in address
    if is_file and not Path(address).is_file():  # Dask would wait for it for ever.
        raise InputError(f"There is no scheduler file {address}. Start `dask scheduler` first.")
    try:
        place = {"scheduler_file" if is_file else "address": address}
        client: Any = distributed.Client  # It has no annotations.
        return client(**place, timeout=CONNECT_SECONDS, set_as_default=False)
    except Exception as error:
        raise InputError(
            f"No Dask scheduler answers at {address} ({describe(error)}). Give the address that "
            "`dask scheduler` prints, as in tcp://10.0.0.5:8786."
        ) from error


# The rest runs in Dask's workers.

_lock = threading.Lock()
_pools: dict[str, WorkerPool] = {}  # By job.
_running = Counter[str]()
_timers: dict[str, threading.Timer] = {}


def _deliver(packed: PackedJobs) -> PackedJobs:
    return packed


def run_batch(job_id: str, packed: PackedJobs, batch: TaskBatch) -> BatchReply:
    with _lock:
        workers = _pools[job_id] = _pools.get(job_id) or WorkerPool(packed)
        _running[job_id] += 1
        if timer := _timers.pop(job_id, None):
            timer.cancel()
    try:
        return workers.run(batch)
    finally:
        with _lock:
            _running[job_id] -= 1
            if not _running[job_id]:
                del _running[job_id]
                timer = _timers[job_id] = threading.Timer(IDLE_SECONDS, _close, (job_id, True))
                timer.daemon = True
                timer.start()


async def _dismiss(job_id: str) -> None:
    await asyncio.to_thread(_close, job_id)


def _close(job_id: str, only_if_idle: bool = False) -> None:
    with _lock:
        if only_if_idle and _running[job_id]:
            return
        workers, _ = _pools.pop(job_id, None), _timers.pop(job_id, None)
    if workers:
        workers.close()
