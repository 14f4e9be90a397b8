"""On PYTHONPATH, it makes sparsemark's processes see two GPUs, whose arrays are NumPy's."""

from pathlib import Path

import numpy as np

from sparsemark.cuda import clocks, driver, runtime
from sparsemark.harness import gpu_lock, memory, provenance

driver.visible_gpus, driver.why_no_gpu = lambda: ("first", "second"), lambda: None
gpu_lock.LOCKS = Path.cwd()
runtime.arrays = lambda: np
clocks.EventClock = clocks.SynchronisedClock = clocks.HostClock
memory.release_unused, memory.device_peak = lambda: None, memory.host_peak
provenance.machine, provenance.gpu_state = lambda *_: {"device": "fake"}, dict
