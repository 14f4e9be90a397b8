import os
import subprocess
import sys
from importlib.util import find_spec

import pandas as pd
import pytest

from tests.project import Checkout


@pytest.mark.skipif(not find_spec("hatchling"), reason="needs the build backend")
@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_installed_copy_does_the_main_job(tmp_path, origin):
    def run(*command, cwd, **variables):
        environment = {**os.environ, **variables}
        done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    source, site = Checkout(tmp_path / "source").folder, tmp_path / "site"
    if origin == "wheel":
        run(sys.executable, "-m", "build", "--no-isolation", cwd=source)
        (package,) = source.glob("dist/*.whl")
    else:
        git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org"]
        for command in (["init"], ["add", "."], ["commit", "-m", "all"]):
            run(*git, *command, cwd=source)
        package = f"git+{source.as_uri()}"
    offline = ["--no-deps", "--no-index", "--no-build-isolation"]
    run(sys.executable, "-m", "pip", "install", *offline, "--target", site, package, cwd=tmp_path)

    command, project = site / "bin/sparsemark", tmp_path / "my project"
    run(command, "init", project, cwd=tmp_path, PYTHONPATH=str(site))
    smaller = (project / "config.yaml").read_text().replace("=14", "=6").replace("=128", "=8")
    (project / "config.yaml").write_text(smaller)
    if origin == "git":  # From here on, it is the same wheel.
        run(
            command,
            "bench",
            "spmm",
            "rmat:scale=4",
            "--variant",
            "my-numpy",
            cwd=project,
            PYTHONPATH=str(site),
        )
        return
    arguments = ["run", "--config", "suite=mine", "timing={max_s: 0.01, warmup_s: 0}"]
    assert "my-spmm" in run(command, *arguments, cwd=project, PYTHONPATH=str(site))
    rows = pd.read_parquet(project / "results/local/timings.parquet")
    assert set(rows.status[rows.variant == "cpu"]) == {"ok"}
    assert set(rows.status[rows.variant.isin(["my-numpy", "loop", "rival"])]) == {"ok"}
    assert (project / "profiles/slurm/config.yaml").exists()
    assert rows.commit.isna().all()
    assert (project / "results/local/figures/my-spmm-sweep.pdf").exists()
