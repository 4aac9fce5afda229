"""Objects as files in a folder, for one machine."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from mailchute.errors import Unavailable
from mailchute.stores.objects import Listed


class FileObjects:
    def __init__(self, root: Path) -> None:
        self._root = root

    def put(self, key: str, *chunks: bytes, sha256: str = "") -> bool:
        path = self._path(key)
        with self._translated():
            _make_folder(path.parent)
            is_new = not path.exists() and _write_once(path, chunks)
            _sync(path.parent)  # also for an old file, whose writer may have died just before this step
        return is_new

    def get(self, key: str) -> bytes | None:
        with self._translated(), suppress(FileNotFoundError):
            return self._path(key).read_bytes()
        return None

    def delete(self, key: str) -> None:
        with self._translated():
            self._path(key).unlink(missing_ok=True)

    def list(self, prefix: str, after: str = "") -> Iterator[Listed]:
        folder, slash, _ = prefix.rpartition("/")
        with self._translated():
            yield from self._walk(folder + slash, prefix, after)

    def check(self) -> None:
        if not os.access(self._root, os.R_OK | os.W_OK | os.X_OK):
            raise Unavailable(f"The folder {self._root}", "this user cannot write to it")

    def _walk(self, folder: str, prefix: str, after: str) -> Iterator[Listed]:
        keys = []
        with suppress(FileNotFoundError), os.scandir(self._path(folder)) as entries:
            keys = sorted(folder + entry.name + "/" * entry.is_dir() for entry in entries if entry.name[0] != ".")
        for key in keys:
            if not key.startswith(prefix) or key < after[: len(key)]:
                continue
            if key.endswith("/"):
                yield from self._walk(key, prefix, after)
            elif key > after:
                with suppress(FileNotFoundError):
                    status = (self._root / key).stat()
                    yield Listed(key, status.st_size, datetime.fromtimestamp(status.st_mtime, UTC))

    def _path(self, key: str) -> Path:
        if key.startswith("/") or ".." in key.split("/"):
            raise ValueError(f"{key!r} is not an object key")
        return self._root / key

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise Unavailable(f"The folder {self._root}", error) from error


def _write_once(path: Path, chunks: tuple[bytes, ...]) -> bool:
    draft = path.with_name(f".draft-{secrets.token_hex(8)}")
    try:
        with draft.open("xb") as file:
            file.writelines(chunks)
            file.flush()
            os.fsync(file.fileno())
        os.link(draft, path)  # unlike a rename, this never replaces
    except FileExistsError:
        return False
    finally:
        draft.unlink(missing_ok=True)
    return True


def _make_folder(folder: Path) -> None:
    if not folder.is_dir():
        _make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        _sync(folder.parent)


def _sync(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
