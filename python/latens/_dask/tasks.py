"""Running functions on workers, and the library's own tasks."""

import io
import os
import pickle
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from importlib import import_module
from operator import attrgetter
from typing import Any, TypeAlias

from latens._errors import Error, InputError
from latens._settings import set_threads, threads

Client: TypeAlias = Any
"""A `distributed.Client`, or None for this machine alone."""

Future: TypeAlias = Any


def check_client(client: Client) -> Client:
    """Return the client, if it is one that can be waited on."""
    distributed = sys.modules.get("distributed")
    if distributed is None or not isinstance(client, distributed.Client):
        raise InputError(f"client is {client!r:.80}, but a distributed.Client is needed")
    if client.asynchronous:
        raise InputError("client is asynchronous, but a call blocks; give a plain Client")
    return client


def _share_cores() -> None:
    """Keep to the worker's threads, where it has a process of its own and no other orders."""
    worker = import_module("distributed").get_worker()
    if worker.nanny and "LATENS_THREADS" not in os.environ and threads() > worker.state.nthreads:
        set_threads(worker.state.nthreads)


def attempt(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call a function on a worker. A refusal is returned, so that the first can be raised."""
    _share_cores()
    try:
        return function(*arguments)
    except Error as error:
        return error.with_traceback(None)


def same(value: Any) -> Any:
    """Return the value: as a task, on another worker."""
    return value


def gather(client: Client, futures: Sequence[Future]) -> list[Any]:
    """Wait for results, and drop the work that is left if the wait ends early."""
    try:
        return list(client.gather(list(futures)))
    except BaseException:
        if client.status == "running":
            client.cancel(futures)
        raise


def raise_first(answers: list[Any]) -> list[Any]:
    """Return the answers of `attempt`, unless one is a refusal."""
    for answer in answers:
        if isinstance(answer, Error):
            raise answer
    return answers


@contextmanager
def large_graphs() -> Iterator[None]:
    """Silence Dask's advice to scatter: what is scattered dies with its worker."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        yield


class _Pickler(pickle.Pickler):
    """Pickles a library handle as the object that owns it."""

    owners: dict[int, Any]

    def reducer_override(self, value: Any) -> Any:
        owner = self.owners.get(id(value))
        return NotImplemented if owner is None else (attrgetter("_handle"), (owner,))


def ship(client: Client, value: object, owners: Iterable[Any] = ()) -> Future:
    """Give the scheduler a pickle of a value, which it hands to any worker that needs it."""
    pickler = _Pickler(file := io.BytesIO(), pickle.HIGHEST_PROTOCOL)
    pickler.owners = {id(owner._handle): owner for owner in owners if hasattr(owner, "_handle")}
    pickler.dump(value)
    with large_graphs():
        return client.submit(bytes, file.getvalue(), pure=False)


def _run_task(request: bytes, job: bytes) -> Any:
    family, name, arguments = pickle.loads(job)
    return attempt(getattr(import_module(f"latens._native.{family}"), name), *arguments, request)


class Workers:
    """A latens_workers: each request becomes a task, which calls a binding with `arguments`.

    `binding` is a name such as "hmm_fit.task". `owners` hold the handles among the arguments.
    """

    def __init__(
        self, client: Client, binding: str, arguments: Sequence[Any], owners: Iterable[Any]
    ) -> None:
        self._client = check_client(client)
        self._parts = (*binding.split("."), arguments), owners

    @cached_property
    def _job(self) -> Future:
        return ship(self._client, *self._parts)

    def __call__(self, requests: list[bytes]) -> list[bytes]:
        """Return the reply to each request."""
        client = self._client
        # Left to itself, the scheduler would queue them all where the job happens to lie.
        names = list(client.nthreads()) or [None]
        futures = [
            client.submit(
                _run_task,
                request,
                self._job,
                pure=False,
                workers=(name := names[i % len(names)]) and [name],
                allow_other_workers=name is not None,
            )
            for i, request in enumerate(requests)
        ]
        return raise_first(gather(client, futures))


def workers_for(
    client: Client, binding: str, arguments: Sequence[Any], owners: Iterable[Any]
) -> Workers | None:
    """Return what a binding takes for its workers."""
    return None if client is None else Workers(client, binding, arguments, owners)
