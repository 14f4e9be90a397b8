"""What a row records about the machine and the software."""

import platform
import re
import subprocess
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from shutil import which
from typing import Any

import pynvml

from sparsemark.cuda import cusparse, driver, runtime
from sparsemark.files import workflow_root

PACKAGES = ("numpy", "scipy", "numba")
DISTRIBUTIONS = {"sklearn.ensemble": "scikit-learn"}
THROTTLING = {
    pynvml.nvmlClocksEventReasonSwPowerCap: "power cap",
    pynvml.nvmlClocksEventReasonHwSlowdown: "hardware slowdown",
    pynvml.nvmlClocksEventReasonSwThermalSlowdown: "heat",
}


@cache
def cpu_model() -> str:
    named = re.search(r"^model name\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return named[1] if named else platform.machine()


@cache
def commit() -> str | None:
    """The checkout's commit, with `-dirty` if a tracked file has changed since."""
    if not (which("git") and (workflow_root() / ".git").exists()):
        return None
    command = ["git", "describe", "--always", "--dirty", "--abbrev=12", "--exclude=*"]
    result = subprocess.run(command, cwd=workflow_root(), capture_output=True, text=True)
    return result.stdout.strip() or None


@cache
def machine(gpu: bool, packages: tuple[str, ...]) -> dict[str, Any]:
    """The columns that describe the device of a variant and the libraries under it."""
    versions = {"python": platform.python_version()}
    for package in (*PACKAGES, *packages):
        with suppress(metadata.PackageNotFoundError):
            name = DISTRIBUTIONS.get(package, package)
            versions[name] = metadata.version(name)
    facts: dict[str, Any] = {"device": cpu_model()}
    if gpu:
        xp = runtime.arrays()
        versions["cupy"], versions["cusparse"] = xp.__version__, cusparse.version()
        versions["nvrtc"] = ".".join(map(str, xp.cuda.nvrtc.getVersion()))
        facts["device"] = runtime.device().name
        with suppress(pynvml.NVMLError):
            pynvml.nvmlInit()
            facts["driver"] = pynvml.nvmlSystemGetDriverVersion()
    return facts | {"libraries": ", ".join(f"{name} {v}" for name, v in versions.items())}


def gpu_state() -> dict[str, Any]:
    """The clocks right now, what holds them down, and how many processes use the GPU."""
    state: dict[str, Any] = {}
    with suppress(pynvml.NVMLError):  # Containers may hide any of these.
        gpu = pynvml.nvmlDeviceGetHandleByUUID(driver.visible_gpus()[0])
        state["sm_clock_mhz"] = pynvml.nvmlDeviceGetClockInfo(gpu, pynvml.NVML_CLOCK_SM)
        state["memory_clock_mhz"] = pynvml.nvmlDeviceGetClockInfo(gpu, pynvml.NVML_CLOCK_MEM)
        reasons = pynvml.nvmlDeviceGetCurrentClocksEventReasons(gpu)
        active = [name for bit, name in THROTTLING.items() if reasons & bit]
        state["throttling"] = ", ".join(active) or "none"
        state["gpu_processes"] = len(pynvml.nvmlDeviceGetComputeRunningProcesses(gpu))
    return state
