"""A copy of the checkout to edit, and commands run in it as a user would."""

import os
import shutil
import subprocess
import sys

import pandas as pd
import yaml

from tests.conftest import ROOT

PARTS = ["sparsemark", "kernels", "rules", "scripts", "envs", "profiles", "starter"]
FILES = ["Snakefile", "config.yaml", "pyproject.toml", "README.md", "LICENSE"]
BRIEF = {"warmup_s": 0, "max_s": 0.01}


class Checkout:
    def __init__(self, folder):
        self.folder = folder
        for part in PARTS:
            shutil.copytree(ROOT / part, folder / part)
        for file in FILES:
            shutil.copy(ROOT / file, folder)
        shutil.copy(ROOT / "tests/faulty_workload.py", folder / "sparsemark/workloads/faulty.py")
        paths = [str(folder), *filter(None, [os.environ.get("PYTHONPATH")])]
        self.environment = {**os.environ, "PYTHONPATH": os.pathsep.join(paths)}

    def configure(self, **keys):
        (self.folder / "mine.yaml").write_text(
            yaml.safe_dump({"timing": BRIEF, **keys}, sort_keys=False)
        )

    def start(self, *arguments):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(
            [sys.executable, "-m", *arguments], cwd=self.folder, env=self.environment, **pipes
        )

    def run(self, *arguments, status=0):
        process = self.start(*arguments)
        out, err = process.communicate()
        assert process.returncode == status, out + err
        return out, err

    def snakemake(self, *arguments, status=0):
        command = [
            "snakemake",
            "--cores",
            "8",
            *(arguments or ["all"]),
            "--configfile",
            "mine.yaml",
        ]
        return "".join(self.run(*command, status=status))

    def table(self, experiment):
        return pd.read_parquet(self.folder / f"results/local/tables/{experiment}.parquet")

    def job_files(self):
        """As experiment/dataset, with the time of writing."""
        files = (self.folder / "results/local/work/jobs").glob("*/*.json")
        return {
            (f"{path.parent.name}/{path.name.split('-')[0]}", path.stat().st_mtime_ns)
            for path in files
        }

    def retimed(self, *arguments, status=0):
        before = self.job_files()
        self.snakemake(*arguments, status=status)
        return {name for name, _ in self.job_files() - before}

    def append(self, file, text):
        with (self.folder / file).open("a") as opened:
            opened.write(text)
