"""Data-parallel ranks. This process is rank 0, and the others repeat the calls that it sends."""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import distributed

_made: list[Any] = []
"""In another rank, the object that was last made."""


class Team:
    def __init__(self, count: int, gpu: bool) -> None:
        self.kind, self._helpers = (count, gpu), []
        if count > 1:
            self._folder = tempfile.TemporaryDirectory()
            shared = (count, gpu, Path(self._folder.name) / "store")
            context = torch.multiprocessing.get_context("spawn")
            for rank in range(1, count):
                self._helpers.append(
                    context.Process(target=_help, args=(rank, *shared), daemon=True)
                )
                self._helpers[-1].start()
            self._threads = torch.get_num_threads()
            _join(0, *shared)

    def _send(self, *call: Any) -> None:
        if self._helpers:
            distributed.broadcast_object_list([call])

    def everywhere(self, function: Callable[..., Any], *arguments: Any) -> Any:
        self._send(function, *arguments)
        return function(*arguments)

    def made(self, kind: type, *arguments: Any) -> Callable[[str], Any]:
        """Makes an object in every rank, and returns a function that calls a method of them all."""
        self._send(_make, kind, *arguments)
        own = kind(*arguments)

        def call(method: str) -> Any:
            self._send(_call, method)
            return getattr(own, method)()

        return call

    def close(self) -> None:
        if self._helpers:
            self._send()
            distributed.destroy_process_group()
            for helper in self._helpers:
                helper.join()
            torch.set_num_threads(self._threads)
            self._folder.cleanup()


_teams = [Team(1, False)]


def team(count: int, gpu: bool) -> Team:
    """It lasts until another is asked for, so that starting processes is in no time."""
    if _teams[0].kind != (count, gpu):
        _teams.pop().close()
        _teams.append(Team(count, gpu))
    return _teams[0]


def _join(rank: int, count: int, gpu: bool, store: Path) -> None:
    os.environ |= {"GLOO_SOCKET_IFNAME": "lo", "NCCL_SOCKET_IFNAME": "lo"}
    torch.set_num_threads(max(1, torch.get_num_threads() // count))
    if gpu:
        torch.cuda.set_device(rank)
    distributed.init_process_group(
        "nccl" if gpu else "gloo", store.as_uri(), rank=rank, world_size=count
    )


def _help(rank: int, count: int, gpu: bool, store: Path) -> None:
    _join(rank, count, gpu, store)
    while True:
        received: list[Any] = [None]
        distributed.broadcast_object_list(received)
        if not received[0]:
            return distributed.destroy_process_group()
        function, *arguments = received[0]
        function(*arguments)


def _make(kind: type, *arguments: Any) -> None:
    _made.clear()
    _made.append(kind(*arguments))


def _call(method: str) -> None:
    getattr(_made[0], method)()
