"""A user's folder, and the commands that they would run in it."""

import os
import shutil
import subprocess
import sys
import time

import pandas as pd
import psutil
import yaml

from tests.conftest import ROOT

FAULTY = ROOT / "tests/faulty_workload.py"
BRIEF = {"warmup_s": 0, "max_s": 0.01}


def experiment(workload, variants, datasets=("a",), **more):
    named = {"workload": workload, "datasets": list(datasets), "variants": variants}
    return named | {"baseline": variants[0], **more}


def wait_for(condition, process=None):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        assert process is None or process.poll() is None, process.communicate()
        time.sleep(0.02)


def wait_until_ended(processes):
    def runs(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    wait_for(lambda: not any(map(runs, processes)))


class Project:
    """It has the workload `faulty`."""

    RUN = ("sparsemark", "run")
    code = ROOT

    def __init__(self, folder):
        self.folder = folder
        folder.mkdir(exist_ok=True)
        self.add_faulty()
        paths = [str(self.code), *filter(None, [os.environ.get("PYTHONPATH")])]
        self.environment = {**os.environ, "PYTHONPATH": os.pathsep.join(paths)}

    def add_faulty(self):
        shutil.copy(FAULTY, self.folder / "faulty.py")
        self.append("config.yaml", "workloads: {faulty: faulty.py}\n")

    def configure(self, **keys):
        """Unless told otherwise, it runs all the experiments given."""
        suite = {"suite": list(keys["experiments"])} if "experiments" in keys else {}
        text = yaml.safe_dump({"timing": BRIEF, **suite, **keys}, sort_keys=False)
        (self.folder / "mine.yaml").write_text(text)

    def start(self, *arguments, **how):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        command = [sys.executable, "-m", *map(str, arguments)]
        return subprocess.Popen(command, cwd=self.folder, env=self.environment, **pipes, **how)

    def run(self, *arguments, status=0):
        process = self.start(*arguments)
        out, err = process.communicate()
        assert process.returncode == status, out + err
        return out, err

    def pipeline(self, *arguments):
        return (*self.RUN, *(arguments or ["all"]), "--configfile", "mine.yaml")

    def snakemake(self, *arguments, status=0):
        return "".join(self.run(*self.pipeline(*arguments), status=status))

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


class Checkout(Project):
    """A copy of this repository to edit."""

    RUN = ("snakemake", "--cores", "8")
    PARTS = ("sparsemark", "kernels", "rules", "scripts", "envs", "profiles", "starter")
    FILES = ("Snakefile", "config.yaml", "pyproject.toml", "README.md", "LICENSE")

    def __init__(self, folder):
        for part in self.PARTS:
            shutil.copytree(ROOT / part, folder / part)
        for file in self.FILES:
            shutil.copy(ROOT / file, folder)
        self.code = folder
        super().__init__(folder)

    def add_faulty(self):
        shutil.copy(FAULTY, self.folder / "sparsemark/workloads/faulty.py")
