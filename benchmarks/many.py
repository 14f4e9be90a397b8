"""Times the DAG of many jobs and, with `--run`, the jobs: python benchmarks/many.py COUNT [--run].

The matrices are tiny, so that all the time is the pipeline's own.
"""

import io
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

import scipy.io
import scipy.sparse

CONFIG = """
suite: many
mirror: site
timing: {warmup_s: 0, max_s: 0.02}
experiments:
  many:
    workload: spmm
    datasets: [{suitesparse: {kind: test}}]
    variants: [scipy]
    baseline: scipy
"""


def write_site(folder: Path, count: int) -> None:
    for part in ("MM/Test", "files"):
        (folder / part).mkdir(parents=True)
    lines = [str(count), "a date"]
    for number in range(count):
        matrix, text = scipy.sparse.eye_array(side := 10 + number), io.BytesIO()
        scipy.io.mmwrite(text, matrix)
        member = tarfile.TarInfo(f"m{number}/m{number}.mtx")
        member.size = len(text.getvalue())
        with tarfile.open(folder / f"MM/Test/m{number}.tar.gz", "w:gz") as archive:
            archive.addfile(member, io.BytesIO(text.getvalue()))
        lines.append(f"Test,m{number},{side},{side},{side},1,0,0,1,1,1,test,{side}")
    (folder / "files/ssstats.csv").write_text("\n".join(lines))


def main() -> None:
    steps = {"DAG": ["--dry-run"]} | ({"run": [], "rerun": []} if "--run" in sys.argv else {})
    with tempfile.TemporaryDirectory() as folder:
        write_site(Path(folder, "site/suitesparse"), int(sys.argv[1]))
        Path(folder, "config.yaml").write_text(CONFIG)
        for name, arguments in steps.items():
            start, command = time.perf_counter(), [sys.executable, "-m", "sparsemark", "run"]
            subprocess.run([*command, *arguments], cwd=folder, check=True, capture_output=True)
            print(f"{name}: {time.perf_counter() - start:.1f} s")


if __name__ == "__main__":
    main()
