"""Downloads that resume, and get their final name only when whole and verified."""

import json
import logging
import re
import time
from pathlib import Path

import requests
import tenacity
import urllib3
from filelock import FileLock

from sparsemark.data import streams
from sparsemark.data.sources import Remote, public_url
from sparsemark.errors import UserError
from sparsemark.files import sha256_of, write_json

log = logging.getLogger(__name__)

TIMEOUT_S = (15, 60)
"""To connect, and between two reads."""
ATTEMPTS = 5
FIRST_PAUSE_S = 0.5
PROGRESS_EVERY_S = 5
SELF_CHECKING = (".gz", ".tgz", ".bz2", ".xz", ".zip", ".npz")


class Interrupted(UserError):
    """A fault that another attempt may get past."""


def fetch(
    remote: Remote, folder: Path, mirror: str | None, pin: str | None, anew: bool = False
) -> tuple[Path, str]:
    """The remote file on this machine, and its SHA-256. A mirror folder is read in place."""
    url = remote.url
    if mirror and remote.mirrored:
        if not mirror.startswith(("http://", "https://")):
            root = Path(mirror)
            with streams.blaming(root / remote.path):
                return root / remote.path, checked_sha256(root / remote.path, pin)
        url = f"{mirror.rstrip('/')}/{remote.path}"

    path = folder / remote.path
    path.parent.mkdir(parents=True, exist_ok=True)
    part, state, record, lock = (
        path.with_name(f"{path.name}.{end}") for end in ("part", "part.json", "sha256", "lock")
    )
    with FileLock(lock), streams.blaming(public_url(url)):
        if path.exists() and record.exists() and not anew:
            digest = sha256_of(path)
            if record.read_text().startswith(digest) and pin in (None, digest):
                return path, digest
            log.info("%s has not the expected SHA-256: downloading it again", path)
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(Interrupted),
            stop=tenacity.stop_after_attempt(ATTEMPTS),
            wait=tenacity.wait_exponential(FIRST_PAUSE_S),
            reraise=True,
        )
        retrying(_transfer, url, part, state, bool(pin) or path.suffix.lower() in SELF_CHECKING)
        try:
            streams.verify(part, path.name)
            digest = checked_sha256(part, pin)
            part.replace(path)
        finally:
            part.unlink(missing_ok=True)
            state.unlink()
        record.write_text(f"{digest}  {path.name}\n")
        return path, digest


def checked_sha256(path: Path, pin: str | None) -> str:
    digest = sha256_of(path)
    if pin not in (None, digest):
        raise UserError(f"its SHA-256 is {digest}, but the config pins {pin}")
    return digest


def _transfer(url: str, part: Path, state: Path, self_checking: bool) -> None:
    """Complete `part`. It is continued only if a change upstream would come to light."""
    headers = {"Accept-Encoding": "identity"}
    earlier = json.loads(state.read_text()) if part.exists() and state.exists() else {}
    have = 0
    if earlier.get("url") == public_url(url) and (earlier["version"] or self_checking):
        have = part.stat().st_size
        headers |= {"Range": f"bytes={have}-", "If-Range": earlier["version"]}
    try:
        with requests.get(url, headers=headers, stream=True, timeout=TIMEOUT_S) as response:
            status = response.status_code
            resumes = re.match(rf"bytes {have}-", response.headers.get("Content-Range", ""))
            if status == 416 or (status == 206 and not resumes):
                part.unlink(missing_ok=True)
                raise Interrupted("the server could not resume the download")
            if status not in (200, 206):
                fault = Interrupted if status >= 500 or status in (408, 429) else UserError
                raise fault(f"the server answered {status} {response.reason}")
            # Some servers call a .gz file an encoding of its content: that one stays as it is.
            decode = "Content-Encoding" in response.headers and not part.stem.lower().endswith("gz")
            if status == 200:
                part.write_bytes(b"")
                version = response.headers.get("ETag") or response.headers.get("Last-Modified")
                # Decoded bytes cannot be resumed: a range counts encoded ones.
                state_url = None if decode else public_url(url)
                write_json(state, {"url": state_url, "version": version})
            _append(response, part, decode)
    # The libraries' own messages quote the URL, which may hold a token.
    except (requests.Timeout, urllib3.exceptions.TimeoutError):
        raise Interrupted("the server stopped answering: timed out") from None
    except requests.exceptions.SSLError:
        raise UserError("the server's TLS certificate could not be verified") from None
    except requests.ConnectionError:
        raise Interrupted("no connection; without a network, set `mirror`") from None
    except urllib3.exceptions.HTTPError:
        raise Interrupted(f"the download was cut after {part.stat().st_size} bytes") from None
    except requests.RequestException as error:
        raise UserError(f"the request failed: {type(error).__name__}") from None


def _append(response: requests.Response, part: Path, decode: bool) -> None:
    with part.open("ab") as file:
        length = response.raw.length_remaining
        total = f" of {(file.tell() + length) / 1e6:.1f}" if length else ""
        reported = -float("inf")
        for piece in response.raw.stream(1 << 16, decode_content=decode):
            file.write(piece)
            if time.monotonic() - reported > PROGRESS_EVERY_S:
                log.info("downloading %s: %.1f%s MB", part.stem, file.tell() / 1e6, total)
                reported = time.monotonic()
