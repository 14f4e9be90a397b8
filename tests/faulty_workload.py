"""A workload whose variants fail in every way. Tests copy it into their projects."""

import ctypes
import os
import signal
import subprocess
import time
from pathlib import Path

import numpy as np

from sparsemark.cuda import runtime
from sparsemark.harness.spec import Problem, Reporting, Variant, Verdict, Workload


def prepare(inputs):
    matrix = inputs.dataset.matrix.pattern_on(inputs.xp)

    def judge(out):
        return Verdict(None if out[0] == matrix.entries else "not the entries", int(out[0]))

    return Problem(matrix, (), inputs.xp.empty(1, np.int64), judge, "exact")


def after(mischief, **declaration):
    """A variant that does some mischief and then gives the right answer, unless told not to."""

    def plan(matrix):
        def run(out):
            if mischief() != "write nothing":
                out.fill(matrix.entries)
            return out

        return run

    return Variant(plan, "", **declaration)


def only_at_first(calls=[]):  # noqa: B006
    calls.append(None)
    return "write nothing" if len(calls) > 1 else None


def hang():
    Path("hanging.pid").write_text(str(os.getpid()))
    time.sleep(600)


def wait_while_blocked():
    while Path("blocked").exists():
        Path("waiting").touch()
        time.sleep(600)


def meet():
    """Returns once jobs on two GPUs are here."""
    Path(f"met-{os.environ['CUDA_VISIBLE_DEVICES']}").touch()
    while len(list(Path().glob("met-*"))) < 2:
        time.sleep(0.05)


def cancel_once():
    if not Path("cancelled").exists():
        Path("cancelled").touch()
        subprocess.run(["scancel", os.environ["SLURM_JOB_ID"]], check=True)
        time.sleep(600)


def located(matrix):
    return Reporting(after(lambda: None).plan(matrix), lambda: {"numpy_file": np.__file__})


def fault_on_gpu():
    source = 'extern "C" __global__ void fault() { *(volatile int*)8 = 0; }'
    runtime.arrays().RawKernel(source, "fault")((1,), (1,), ())


WORKLOAD = Workload(
    "counts entries",
    prepare,
    variants={
        "right": after(lambda: None),
        "slow": after(lambda: time.sleep(0.02)),
        "chatty": after(lambda: print("noise")),
        "hungry": after(lambda: np.ones(1 << 20).sum()),
        "wrong": Variant(lambda matrix: lambda out: [matrix.entries + 1], ""),
        "lazy": after(lambda: "write nothing"),
        "caching": after(only_at_first),
        "hang": after(hang),
        "crash": after(lambda: ctypes.string_at(0)),
        "raises": after(lambda: 1 / 0),
        "flaky": after(lambda: 1 / Path("mended").exists()),
        "oom": after(lambda: np.empty(1 << 60, np.uint8)),
        "killed": after(lambda: os.kill(os.getpid(), signal.SIGKILL)),
        "optional": after(lambda: None, packages=("an_optional_package",)),
        "blocked": after(wait_while_blocked),
        "meeting": after(meet, gpu=True),
        "cancelled-once": after(cancel_once),
        "located": Variant(located, ""),
        "gpu-fault": after(fault_on_gpu, gpu=True),
        "gpu-oom": after(lambda: runtime.arrays().empty(1 << 42, np.uint8), gpu=True),
        "gpu-slow-host": after(lambda: time.sleep(0.002), gpu=True),
    },
)
