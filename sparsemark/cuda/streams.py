"""Independent launches on streams of their own, so that one's tail does not idle the GPU."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from sparsemark.cuda import runtime

SIDE_STREAMS = 4


@cache
def _side_streams(device: int) -> list[Any]:
    return [runtime.arrays().cuda.Stream(non_blocking=True) for _ in range(SIDE_STREAMS)]


def side_by_side(launches: Sequence[Callable[[], object]]) -> None:
    """They run after what the current stream holds, and before what it gets next.

    They must not allocate: CuPy's pool would take their memory to be the side stream's.
    """
    if len(launches) < 2:
        for launch in launches:
            launch()
        return
    cuda, current = runtime.arrays().cuda, runtime.current_stream()
    sides = _side_streams(cuda.runtime.getDevice())[: len(launches)]
    event = cuda.Event(disable_timing=True)
    event.record(current)
    try:
        for number, launch in enumerate(launches):
            with sides[number % len(sides)] as side:
                if number < len(sides):
                    side.wait_event(event)
                launch()
    finally:
        for side in sides:
            event.record(side)
            current.wait_event(event)
