"""What needs root, conda, a browser or the network."""

import re
import shutil
import subprocess

import pytest

from tests.project import experiment


def test_a_full_disk_is_a_clear_error_and_the_run_goes_on_once_there_is_room(project):
    data = project.folder / "data"
    data.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=256k", "tmpfs", data], check=True)
    try:
        datasets = {"a": "mesh:side=3", "b": "rmat:scale=13"}
        project.configure(
            datasets=datasets, experiments={"e": experiment("faulty", ["right"], "ab")}
        )
        output = project.snakemake("all", "--cores", "1", status=1)
        assert "the disk of data is full" in output
        assert "Traceback" not in output
        assert list(project.table("e").status) == ["ok", "error"]
        subprocess.run(["mount", "-o", "remount,size=64m", data], check=True)
        assert project.retimed() == {"e/b"}
    finally:
        subprocess.run(["umount", data], check=True)


def test_a_full_disk_under_snakemake_itself_is_the_last_word(project):
    (state := project.folder / ".snakemake").mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", state], check=True)
    try:
        filling = {"command": ["sh", "-c", "cat /dev/zero > .snakemake/filler", "{mtx}"]}
        experiments = {"e": experiment("triangles", ["filling"], ["mesh:side=3"])}
        project.configure(variants={"triangles": {"filling": filling}}, experiments=experiments)
        for status in (1, 2):
            output = project.snakemake(status=status)
            assert output.endswith(".snakemake is full: make room, and run again\n"), output
    finally:
        subprocess.run(["umount", state], check=True)


@pytest.mark.skipif(not shutil.which("conda"), reason="needs conda")
@pytest.mark.timeout(1800)
def test_jobs_run_in_their_conda_environment(project):
    project.configure(experiments={"e": experiment("faulty", ["located"], ["mesh:side=3"])})
    project.snakemake("all", "--sdm", "conda")
    assert project.table("e").numpy_file[0].startswith(str(project.folder / ".snakemake/conda"))
    assert project.retimed("all", "--sdm", "conda") == set()


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_page_shows_its_figures_away_from_its_folder(project):
    project.configure(experiments={"e": experiment("faulty", ["right", "oom"], ["mesh:side=3"])})
    project.snakemake()
    probe = "onload = () => document.title = [...document.images].map(i => i.naturalWidth)"
    page = (project.folder / "results/local/index.html").read_text() + f"<script>{probe}</script>"
    (project.folder / "alone.html").write_text(page)
    flags = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"]
    flags += ["--disable-component-update", f"--user-data-dir={project.folder / 'browser'}"]
    command = ["chromium", *flags, "--dump-dom", project.folder / "alone.html"]
    shown = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert int(re.search(r"<title>(\d+)</title>", shown)[1]) > 500
    assert "Unable to allocate" in shown
