import gzip
import hashlib
import logging
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from sparsemark import UserError
from sparsemark.data import download
from sparsemark.data.sources import parse
from sparsemark.datasets import DataFolder

TEXT = b"".join(b"%d %d\n" % (i, i * 7919 % 50_000) for i in range(50_000))
BODY = gzip.compress(TEXT, mtime=0)
SOURCE = parse("snap:ca-GrQc")


class Handler(BaseHTTPRequestHandler):
    """Serves `server.body`, and commits the next of `server.faults` with each request."""

    def do_GET(self):
        server = self.server
        server.requests.append((self.path, self.headers.get("Range")))
        fault = server.faults.pop(0) if server.faults else None
        if isinstance(fault, int):
            self.send_response(fault)
            self.send_header("Location", "/moved")
            self.end_headers()
            return
        body, start = fault if isinstance(fault, bytes) else server.body, 0
        etag = f'"{hashlib.md5(body).hexdigest()}"'
        if self.headers.get("Range") and self.headers["If-Range"] == etag and fault != "no ranges":
            start = int(self.headers["Range"].removeprefix("bytes=").rstrip("-"))
        self.send_response(206 if start else 200)
        if start:
            self.send_header("Content-Range", f"bytes {start}-{len(body) - 1}/{len(body)}")
        if fault != "cut without length":
            self.send_header("Content-Length", str(len(body) - start))
        if fault == "called an encoding":
            self.send_header("Content-Encoding", "gzip")
        self.send_header("ETag", etag)
        self.end_headers()
        if fault == "stall":
            time.sleep(1)
        else:
            self.wfile.write(
                body[start : start + 20_000] if "cut" in str(fault)[:3] else body[start:]
            )

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(download, "FIRST_PAUSE_S", 0)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.body, server.faults, server.requests = BODY, [], []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def folder(server, tmp_path):
    return DataFolder(tmp_path, server.url)


def final_files(folder):
    return list(folder.path.rglob("*.gz"))


def test_a_download_is_recorded_and_made_once(server, folder, caplog):
    caplog.set_level(logging.INFO)
    with ThreadPoolExecutor(3) as pool:
        records = [dataset.record for dataset in pool.map(folder.load, [SOURCE] * 3)]
    assert {record["sha256"] for record in records} == {hashlib.sha256(BODY).hexdigest()}
    assert records[0]["entries"] == 50_000
    assert server.requests == [("/snap/data/ca-GrQc.txt.gz", None)]
    assert "downloading ca-GrQc.txt.gz" in caplog.text


@pytest.mark.parametrize(
    "faults", [[503, 429], [301], ["cut", "no ranges"], ["stall"], ["called an encoding"]]
)
def test_passing_faults_are_overcome(server, folder, faults, monkeypatch):
    monkeypatch.setattr(download, "TIMEOUT_S", 0.5)
    server.faults = list(faults)
    folder.fetch(SOURCE)
    assert final_files(folder)[0].read_bytes() == BODY


def test_text_that_is_compressed_only_in_transit_is_stored_as_text(server, data):
    server.faults = ["called an encoding"]
    record = data.load(parse(f"{server.url}/g.txt")).record
    assert record["sha256"] == hashlib.sha256(TEXT).hexdigest()


def test_a_cut_download_resumes_even_in_a_later_run(server, folder):
    server.faults = ["cut"] * download.ATTEMPTS
    with pytest.raises(
        UserError, match=r"ca-GrQc\.txt\.gz: the download was cut after 100000 bytes"
    ):
        folder.fetch(SOURCE)
    assert not final_files(folder)
    folder.fetch(SOURCE)
    assert server.requests[-1][1] == "bytes=100000-"
    assert final_files(folder)[0].read_bytes() == BODY


def test_a_file_that_changed_meanwhile_is_not_spliced(server, folder):
    server.faults = ["cut"] * download.ATTEMPTS
    with pytest.raises(UserError):
        folder.fetch(SOURCE)
    server.body = gzip.compress(TEXT[::-1])
    folder.fetch(SOURCE)
    assert final_files(folder)[0].read_bytes() == server.body


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (404, "404 Not Found"),
        (b"\n<!DOCTYPE html><title>Sign in</title>", "HTML"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "Git LFS pointer"),
        (b"", "empty"),
        (BODY[:-8] + bytes(8), "CRC"),
        ("cut without length", "truncated"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_download_is_named_and_never_reused(server, folder, fault, message):
    server.faults = [fault]
    with pytest.raises(UserError, match=rf"ca-GrQc\.txt\.gz: .*{message}"):
        folder.load(SOURCE)
    assert not final_files(folder)
    assert folder.load(SOURCE).record["entries"] == 50_000
    assert server.requests[-1][1] is None


def test_a_pin_is_held_against_new_and_stored_files(folder):
    right, wrong = (replace(SOURCE, sha256=hashlib.sha256(b).hexdigest()) for b in (BODY, b""))
    for _ in range(2):
        with pytest.raises(UserError, match=f"SHA-256 is {right.sha256}, but the config pins"):
            folder.load(wrong)
        assert folder.load(right).record["entries"] == 50_000


def test_a_download_damaged_on_disk_is_fetched_again(folder):
    folder.fetch(SOURCE)
    final_files(folder)[0].write_bytes(gzip.compress(b"1 2\n"))
    assert folder.load(SOURCE).record["entries"] == 50_000


def test_credentials_in_a_url_reach_no_record_or_message(server, data):
    source = parse(server.url.replace("//", "//me:secret@") + "/g.txt.gz?token=secret")
    server.faults = [403]
    with pytest.raises(UserError, match="403") as refusal:
        data.load(source)
    assert "secret" not in str(refusal.value)
    assert "secret" not in str(data.load(source).record) + str(list(data.path.rglob("*")))


@pytest.mark.parametrize(
    ("text", "url"),
    [
        ("suitesparse:HB/1138_bus", "https://sparse.tamu.edu/MM/HB/1138_bus.tar.gz"),
        ("snap:ego-Facebook", "https://snap.stanford.edu/data/facebook_combined.txt.gz"),
        ("snap:facebook_combined", "https://snap.stanford.edu/data/facebook_combined.txt.gz"),
        ("snap:com-orkut", "https://snap.stanford.edu/data/bigdata/communities/com-orkut.ungraph.txt.gz"),
        ("snap:wiki-RfA.txt.gz", "https://snap.stanford.edu/data/wiki-RfA.txt.gz"),
        ("ogb:ogbl-ppa", "http://snap.stanford.edu/ogb/data/linkproppred/ppassoc.zip"),
        ("reddit", "https://data.dgl.ai/dataset/reddit.zip"),
    ],
)  # fmt: skip
def test_sources_have_their_upstream_addresses(text, url):
    assert parse(text).origin.url == url


@pytest.mark.parametrize("text", ["suitesparse:../../x", "suitesparse:HB", "snap:../x.gz", "ogb:x"])
def test_malformed_names_are_refused(text):
    with pytest.raises(UserError):
        parse(text)
