"""Runs the real kernels and their host code on the CPU, by standing in for `sparsemark.cuda`.

Arrays are NumPy's. Each `.cu` file becomes a program, built with ASan and UBSan, that serves
launches over a pipe.
"""

import re
import subprocess
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from filelock import FileLock

from sparsemark.cuda import budgets, host_memory, runtime, sources, streams
from sparsemark.files import fingerprint

HERE = Path(__file__).parent
KERNEL = re.compile(r'extern "C" __global__ void\s+(?:__launch_bounds__\(.*?\)\s+)?(\w+)')
DEVICE = runtime.Device(
    "CPU shim",
    capability=(9, 0),
    multiprocessors=2,
    l2_bytes=1 << 20,
    shared_bytes=227 << 10,
    threads_each=2048,
)
STREAM = SimpleNamespace(ptr=0, synchronize=lambda: None)
PREPROCESSOR = ["g++", "-E", "-P", "-x", "c++", "-"]
COMPILER = ["g++", "-Og", "-w", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]


class KernelFault(Exception):
    pass


class Arrays:
    """NumPy, but fresh memory holds rubbish, as it may on a GPU."""

    def __getattr__(self, name):
        return getattr(np, name)

    @staticmethod
    def empty(shape, dtype=float):
        array = np.empty(shape, dtype)
        array.reshape(-1).view(np.uint8)[:] = 0xA5
        return array


class Shim:
    def __init__(self, folder):
        self.folder = folder
        self.servers = {}

    def install(self, monkeypatch):
        monkeypatch.setattr(runtime, "arrays", Arrays)
        monkeypatch.setattr(runtime, "to_device", np.asarray)
        monkeypatch.setattr(runtime, "address", lambda array: array.ctypes.data)
        monkeypatch.setattr(runtime, "is_here", lambda value: hasattr(value, "__dlpack__"))
        monkeypatch.setattr(runtime, "current_stream", lambda: STREAM)
        monkeypatch.setattr(runtime, "load_together", lambda loads: None)
        monkeypatch.setattr(runtime, "device", lambda: DEVICE)
        monkeypatch.setattr(runtime, "load_kernel", lambda *key: partial(self.launch, *key))
        monkeypatch.setattr(streams, "side_by_side", lambda launches: [go() for go in launches])
        monkeypatch.setattr(budgets, "free_bytes", lambda: 1 << 26)
        monkeypatch.setattr(host_memory, "pinned", np.copy)
        monkeypatch.setattr(host_memory, "mapped", np.asarray)
        monkeypatch.setattr(host_memory, "managed", lambda *size: (Arrays.empty(*size),) * 2)

    def install_for_training(self, monkeypatch):
        """Tensors stay on the CPU, nothing overlaps, and a budget is never used up."""
        import torch

        from sparsemark.gnn import generated, gpu

        def budget(most):
            most = most or 1 << 32
            return SimpleNamespace(most=most, left=lambda: most, enforced=nullcontext)

        event = SimpleNamespace(**dict.fromkeys(("record", "wait", "synchronize"), lambda: None))
        monkeypatch.setattr(gpu, "device", lambda: torch.device("cpu"))
        monkeypatch.setattr(gpu, "ahead", nullcontext)
        monkeypatch.setattr(gpu, "event", lambda: event)
        monkeypatch.setattr(gpu, "pinned", lambda tensor: tensor)
        monkeypatch.setattr(gpu, "captured", lambda *stages: stages)
        monkeypatch.setattr(gpu, "Budget", budget)
        monkeypatch.setattr(generated, "graph_for", generated.GeneratedGraph)

    def built(self, name, build):
        """A folder that the first of the test processes to ask for it fills."""
        folder = self.folder / name
        with FileLock(f"{folder}.lock"):
            if not (folder / "done").exists():
                folder.mkdir(exist_ok=True)
                build(folder)
                (folder / "done").touch()
        return folder

    def start(self, file, flags, prelude):
        def precompile(folder):
            text = "".join(header.read_text() for header in HERE.glob("*.h"))
            (folder / "system.h").write_text("\n".join(re.findall("#include <.+>", text)))
            subprocess.run([*COMPILER, "system.h"], cwd=folder, check=True)
            subprocess.run(["g++", "-O2", "-w", "-c", *HERE.glob("*.cpp")], cwd=folder, check=True)

        def compile_program(folder):
            macros = [flag for flag in flags if flag.startswith("-D")]
            source = sources.source_of(file, prelude)
            names = KERNEL.findall(
                subprocess.check_output([*PREPROCESSOR, *macros], input=source, text=True)
            )
            table = ", ".join(f'shim::Binding<{name}>::named("{name}")' for name in names)
            (folder / "main.cpp").write_text(
                f'#include "cuda_shim.h"\n#include "serve.h"\n{prelude}\n#include "{file}"\n'
                f"int main() {{ return shim::serve(BLOCK, {{{table}}}); }}\n"
            )
            system = self.built("system", precompile)
            includes = [f"-I{HERE}", f"-I{sources.path_of('')}", "-include", system / "system.h"]
            parts = ["main.cpp", *system.glob("*.o")]
            subprocess.run([*COMPILER, *macros, *includes, *parts], cwd=folder, check=True)

        folder = self.built(fingerprint([file, flags, prelude]), compile_program)
        return subprocess.Popen(
            folder / "a.out",
            env={"ASAN_OPTIONS": "detect_leaks=0:detect_stack_use_after_return=0"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )

    def launch(self, file, name, flags, prelude, _, grid, block, arguments, **how):
        key = (file, flags, prelude)
        if key not in self.servers:
            self.servers[key] = self.start(*key)
        server = self.servers[key]
        arrays = [argument for argument in arguments if isinstance(argument, np.ndarray)]
        resident = int(how.get("enable_cooperative_groups", False))
        head = f"{name} {grid[0]} {resident} {len(arguments)}\n"
        request = [head.encode(), *map(encode, arguments)]
        try:
            server.stdin.write(b"".join(request))
            server.stdin.flush()
            replies = [server.stdout.read(array.nbytes) for array in arrays]
            finished = server.stdout.read(1)
        except BrokenPipeError:
            finished = False
        if not finished:
            del self.servers[key]
            raise KernelFault(f"{name}: {server.communicate()[1].decode()}")
        # An array may be passed twice, so find what changed before writing any back.
        changed = [
            (a, reply) for a, reply in zip(arrays, replies, strict=True) if reply != a.tobytes()
        ]
        for array, reply in changed:
            array[...] = np.frombuffer(reply, array.dtype).reshape(array.shape)

    def close(self):
        for server in self.servers.values():
            server.kill()
            server.communicate()


def encode(argument):
    value = np.asarray(argument)
    assert value.flags.c_contiguous, "a kernel sees only the address of a strided array"
    kind = "f" if value.dtype.kind == "f" else "i"
    kind = kind.upper() if isinstance(argument, np.ndarray) else kind
    return f"{kind} {value.itemsize} {value.nbytes}\n".encode() + value.tobytes()
