"""From a source to its stored matrix: fetch, convert, open. Runs may share the folder."""

import logging
import shutil
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from filelock import FileLock

from sparsemark.cuda import driver, runtime
from sparsemark.data import index, store
from sparsemark.data.csr import Csr
from sparsemark.data.generators import generate
from sparsemark.data.sources import Generated, Remote, Source
from sparsemark.errors import UserError
from sparsemark.files import writing_to
from sparsemark.harness.gpu_lock import locked_gpus
from sparsemark.progress import heartbeat

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class DataFolder:
    path: Path
    mirror: str | None = None

    def fetch(self, source: Source) -> int:
        """Download the source's file, unless it is converted already. Returns the bytes to read."""
        if isinstance(source.origin, Generated | Path) or self._current(source):
            return 0
        return self._file(source)[0].stat().st_size

    def suitesparse_index(self) -> list[index.Entry]:
        """It is downloaded once, so that a choice from it stays the same."""
        return index.read(self._file(Source("", "", index.INDEX))[0])

    def load(self, source: Source) -> store.Dataset:
        """The stored matrix, which is fetched and converted first if need be."""
        if dataset := self._current(source):
            return dataset
        folder = self._folder(source)
        draft = folder.with_suffix(".part")
        folder.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder.with_suffix(".lock"), thread_local=False)

        def doing() -> str:
            return f"{source.name}: {'converting' if lock.is_locked else 'waiting for another run'}"

        with heartbeat(doing), lock:
            if dataset := self._current(source):
                return dataset
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            try:
                with writing_to(self.path):
                    self._convert(source, draft)
                (folder / store.RECORD).unlink(missing_ok=True)
                shutil.rmtree(folder, ignore_errors=True)
                draft.rename(folder)
            except MemoryError:
                raise UserError(f"{source.label}: not enough memory to convert it") from None
            finally:
                shutil.rmtree(draft, ignore_errors=True)
            return store.open_stored(folder)

    def _folder(self, source: Source) -> Path:
        return self.path / "csr" / source.key

    def _current(self, source: Source) -> store.Dataset | None:
        if not (self._folder(source) / store.RECORD).exists():
            return None
        dataset = store.open_stored(self._folder(source))
        record = dataset.record
        fresh = record["stamp"] == source.stamp() and source.sha256 in (None, record["sha256"])
        return dataset if fresh else None

    def _file(self, source: Source) -> tuple[Path, str]:
        from sparsemark.data import download, streams

        assert not isinstance(source.origin, Generated)
        if isinstance(source.origin, Path):
            with streams.blaming(source.origin):
                return source.origin, download.checked_sha256(source.origin, source.sha256)
        fetch = partial(download.fetch, source.origin, self.path / "downloads", self.mirror)
        if (mark := self._unreadable(source)).exists():
            with suppress(UserError):  # Then the old file tells what is wrong with it.
                fetch(source.sha256, anew=True)
            mark.unlink(missing_ok=True)
        with writing_to(self.path):
            return fetch(source.sha256)

    def _unreadable(self, source: Source) -> Path:
        """Marks a download that made no sense, and may have been mended upstream since."""
        return self._folder(source).with_suffix(".unreadable")

    def _convert(self, source: Source, folder: Path) -> None:
        stamp, sha256 = source.stamp(), None
        if isinstance(source.origin, Generated):
            log.info("generating %s", source.name)
            converted = store.Converted(_generate(source.origin), "generated")
        else:
            from sparsemark.data import readers

            path, sha256 = self._file(source)
            log.info("converting %s", source.name)
            try:
                converted = readers.read(path, source, folder)
            except UserError as error:
                if isinstance(source.origin, Remote) and not isinstance(error.__context__, OSError):
                    self._unreadable(source).touch()
                raise
            for note in converted.notes:
                log.info("%s: %s", source.name, note)
        store.write(folder, converted, {"source": source.label, "sha256": sha256, "stamp": stamp})


def _generate(origin: Generated) -> Csr:
    """On the GPU where there is one with room. The matrix is the same either way."""
    if not driver.why_no_gpu():
        xp = runtime.arrays()
        with locked_gpus(1) as (index,), xp.cuda.Device(index):
            try:
                with xp.cuda.using_allocator(xp.cuda.MemoryPool().malloc):  # Freed on leaving.
                    matrix = generate(origin.generator, origin.arguments, xp)
                    return Csr(matrix.shape, *map(runtime.to_host, (matrix.indptr, matrix.indices)))
            except MemoryError:
                log.info("the GPU has no room for this matrix: generating it on the CPU")
    return generate(origin.generator, origin.arguments)
