"""Every kernel compiles with NVRTC, and the shim catches the faults that it claims to."""

import numpy as np
import pytest

from sparsemark.cuda import runtime, sources
from sparsemark.ops import orient, triangles_gpu
from sparsemark.ops.cliques import placement
from sparsemark.ops.gsparse import attention_gradient, language, lowering
from sparsemark.ops.gsparse.schedule import Schedule
from sparsemark.ops.gsparse.stages import stages_of
from sparsemark.ops.product import gpu_accumulators, gpu_analysis
from sparsemark.ops.truss import peeler
from tests.shim import KernelFault

nvrtc = pytest.importorskip("cuda.bindings.nvrtc")

MACROS = {
    "BLOCK": runtime.BLOCK,
    "OFFSET": "int64",
    "SPAN": orient.SPAN,
    "IN_LISTS": 1,
    "CHUNK": triangles_gpu.CHUNK,
    "TILE": triangles_gpu.CORE_TILE,
    "MAX_CORE": triangles_gpu.MAX_CORE,
    "MAX_HUBS": triangles_gpu.MAX_CORE,
    "SHRINK_PERCENT": peeler.SHRINK_PERCENT,
    "MARKING": 0,
    "MASKED": 1,
    "WEIGHING": 1,
    "LANES": 4,
    "DIRECTED": 1,
    "AFFECTED": 1,
    "TILES": 4,
    "PARALLEL": 2,
    "PIVOTING": 0,
    "PAGE": placement.PAGE,
    "PAGED": 1,
    "SCORED_EVERY": placement.SCORED_EVERY,
}
OWN_MACROS = {
    "gnn/sample.cu": {"OFFSET": "int64", "MOST_FANOUT": 128},
    "gnn/fetch.cu": {"WIDTH": 602, "VECTOR": 2, "IN_FLIGHT": 4},
    "gnn/rectify.cu": {"WIDTH": 256, "VECTOR": 4},
    "gnn/blocks.cu": {
        "SLOTS": 11,
        "WIDTH": 256,
        "READERS": 8,
        "COLUMNS": 64,
        "VECTOR": 4,
        "APART": 0,
        "DOT_LANES": 8,
    },
}
TEMPLATES = {f"gsparse/{name}.cu" for name in ("spmm", "sddmm", "dot", "packed", "dense")}
GRADIENT = "gsparse/attention_gradient.cu"
FILES = {str(path.relative_to(sources.path_of(""))) for path in sources.path_of("").rglob("*.cu")}
PRODUCTS = {file for file in FILES if file.startswith("spgemm/")}


def compile_with_nvrtc(source, flags, architecture):
    options = [flag.encode() for flag in (*flags, f"-arch=sm_{architecture}")]
    _, program = nvrtc.nvrtcCreateProgram(source.encode(), b"kernel.cu", 0, [], [])
    (status,) = nvrtc.nvrtcCompileProgram(program, len(options), options)
    log = bytearray(nvrtc.nvrtcGetProgramLogSize(program)[1])
    nvrtc.nvrtcGetProgramLog(program, log)
    assert status == nvrtc.nvrtcResult.NVRTC_SUCCESS, log.decode()


@pytest.mark.parametrize("architecture", [75, 90, 120])
@pytest.mark.parametrize("file", sorted(FILES - TEMPLATES - PRODUCTS - {GRADIENT}))
def test_nvrtc_compiles(file, architecture):
    macros = {"BLOCK": runtime.BLOCK, **OWN_MACROS.get(file, MACROS)}
    compile_with_nvrtc(sources.source_of(file), sources.compile_flags(macros), architecture)


@pytest.mark.parametrize("architecture", [75, 90])
def test_nvrtc_compiles_the_gradient_of_attention(architecture):
    shapes = {"u": (4, 64), "u_score": (4,), "v_score": (4,)}
    (stage,) = stages_of(language.attention(language.GAT_SCORE, "u"), shapes, "fp32")
    kernels = attention_gradient.kernels_for(stage, 1024)
    compile_with_nvrtc(sources.source_of(GRADIENT, kernels.prelude), kernels.flags, architecture)


def compile_stage(stage, schedule, layout, architecture, *flags):
    """Returns its template's file."""
    schedule = schedule.fitted(stage)
    file = lowering.template_of(stage, schedule)[0]
    source = sources.source_of(file, lowering.prelude(stage, schedule, layout))
    compile_with_nvrtc(source, (*sources.compile_flags({"BLOCK": 256}), *flags), architecture)
    return file


@pytest.mark.parametrize(("precision", "architecture"), [("fp32", 90), ("fp16", 75), ("bf16", 80)])
def test_nvrtc_compiles_the_templates(precision, architecture):
    wide = {"u": (2, 24), "v": (2, 24), "e": ()}
    cases = [
        (language.spmm("max(relu(u - v) * e)", with_edges=True), wide, "teams"),
        (language.attention("dot(u, v)", "u * e"), wide, "teams"),
        (language.sddmm("tanh(u + v) ** e"), wide, "teams"),
        (language.spmm("mean(u * e)"), {"u": (), "e": ()}, "packed"),
        (language.sddmm("dot(u, v)"), {"u": (24,), "v": (24,)}, "dense"),
    ]
    files, layout = set(), lowering.Layout("int64", (True,) * 5, 10)
    for operator, shapes, form in cases:
        for stage in stages_of(operator, shapes, precision):
            schedule = Schedule("length", 32, 2, 8, 2, 8, 16, 2, 1, 16, rounds=2, form=form)
            files.add(compile_stage(stage, schedule, layout, architecture))
    assert files == TEMPLATES


@pytest.mark.parametrize(("terms", "unroll"), [(1, 1), (1, 4), (40, 2)])
def test_attention_keeps_its_state_in_registers(terms, unroll):
    """Local memory would slow the plain schedule, which is a baseline, and long messages."""
    operator = language.attention(language.GAT_SCORE, " + ".join(["u * u"] * terms))
    (stage,) = stages_of(operator, {"u": (4, 32), "u_score": (4,), "v_score": (4,)}, "fp32")
    layout = lowering.Layout("int32", (True,) * 4, 0)
    flags = ("-Xptxas=-warn-lmem-usage", "-Xptxas=-Werror")
    compile_stage(stage, Schedule(unroll=unroll), layout, 90, *flags)


@pytest.mark.parametrize(
    ("architecture", "target"),
    [
        (75, ("int64", 8, 64 << 10, 1024)),
        (90, ("int32", 4, 227 << 10, 2048)),
        (120, ("int32", 8, 99 << 10, 1536)),
    ],
)
def test_nvrtc_compiles_the_accumulators(architecture, target):
    target, of = gpu_accumulators.Target(*target), gpu_accumulators
    accumulators = [of.merge(target, 4), of.sort(target, 4096), of.paged(target, 24, 24)]
    accumulators += [
        of.hashed(target, 1024),
        of.fixed(target, "bitmap", 1024),
        of.sort_windows(target),
        of.slab(target, of.FILL_WINDOWS[0]),
    ]
    steps = [step.kernels for one in accumulators for step in (one.count, one.fill)]
    steps += [of.fixed(target, "dense", 256).fill.kernels, gpu_analysis.kernels_for(target)]
    for kernels in set(steps):
        compile_with_nvrtc(sources.source_of(kernels.file), kernels.flags, architecture)
        assert int(kernels.flags[3].removeprefix("-DSHARED_BYTES=")) <= target.shared_bytes
    assert {kernels.file for kernels in steps} == PRODUCTS


FAULTY = """
extern "C" __global__ void overrun(int* data) { data[threadIdx.x + 1] = 0; }
extern "C" __global__ void misaligned(int* data) { *(int4*)(data + 1) = int4{}; }
extern "C" __global__ void half_warp(int* data) { if (threadIdx.x % 2) __shfl_sync(~0u, 1, 0); }
extern "C" __global__ void wrong_width(long long* data) {}
extern "C" __global__ void no_barrier(int* data) {
  __shared__ int value;
  if (threadIdx.x == 0) value = 7;
  data[threadIdx.x] = value;
}
"""


@pytest.fixture
def faulty(shim, monkeypatch, tmp_path):
    shim.install(monkeypatch)
    (tmp_path / "faulty.cu").write_text(FAULTY)
    return runtime.Kernels(str(tmp_path / "faulty.cu"))


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("overrun", "heap-buffer-overflow|insufficient space"),
        ("misaligned", "misaligned address"),
        ("half_warp", "without all 32 lanes|deadlock"),
        ("wrong_width", "argument's type"),
    ],
)
def test_the_shim_catches(faulty, name, message):
    with pytest.raises(KernelFault, match=message):
        faulty.launch(name, 1, np.zeros(runtime.BLOCK, np.int32))


def test_the_shim_exposes_a_missing_barrier(faulty):
    data = np.zeros(runtime.BLOCK, np.int32)
    faulty.launch("no_barrier", 1, data)
    assert set(data) == {0, 7}
