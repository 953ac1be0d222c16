"""What runs in a Dask worker: it holds each run's service for as long as the driver is heard."""

import asyncio
import pickle
import threading
import time

from distributed import get_worker

from sureval_protocols import WorkerService

LEASE_S = 30.0

_lock = threading.Lock()
_services: dict[str, WorkerService] = {}
_expiries: dict[str, float] = {}


def answer(run: str, service: bytes | None, request: bytes) -> tuple[str, bytes | None]:
    """No reply means that this worker is new to the run, and must be sent the service."""
    found = _services.get(run) if service is None else _service(run, service)
    return get_worker().address, None if found is None else found.answer(request)


async def greet(run: str, service: bytes, request: bytes) -> bytes:
    # `Client.run` calls this on the worker's event loop, which must not wait.
    return await asyncio.to_thread(lambda: _service(run, service).answer(request))


def renew(run: str) -> None:
    if run in _expiries:
        _expiries[run] = time.monotonic() + LEASE_S


async def close(run: str) -> None:
    await asyncio.to_thread(_close, run)


def _service(run: str, pickled: bytes) -> WorkerService:
    with _lock:
        is_new = run not in _services
        if is_new:
            _services[run] = pickle.loads(pickled)
        _expiries[run] = time.monotonic() + LEASE_S
        if is_new:
            threading.Thread(target=_expire, args=(run,), daemon=True).start()
        return _services[run]


def _expire(run: str) -> None:
    """A driver that is killed closes nothing."""
    while (left := _expiries.get(run, 0) - time.monotonic()) > 0:
        time.sleep(left)
    _close(run)


def _close(run: str) -> None:
    with _lock:
        service = _services.pop(run, None)
        _expiries.pop(run, None)
    if service:
        service.close()
