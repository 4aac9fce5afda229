"""Writes documents and their index into a folder. No file is ever half there, and nobody else's is replaced."""

import hashlib
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO

from mailchute.errors import BadInput, NotFound
from mailchute.export import INDEX_NAME, export_name, index_header, index_row
from mailchute.queries.documents import content_of, list_documents
from mailchute.queries.listing import Filter, every
from mailchute.records import Document
from mailchute.stores import Stores
from mailchute_worker.operations.stored import overlapped


class FolderExport:
    """A document that cannot be had is reported and left out of the index, and the rest go on."""

    def __init__(self, stores: Stores, folder: Path, complain: Callable[[str], None]) -> None:
        self._stores, self._folder, self._complain = stores, folder, complain
        self.exported = self.failures = 0

    def run(self, wanted: Filter) -> Iterator[Document]:
        found = every(self._stores.database, list_documents, wanted)
        first = list(islice(found, 1))  # a wrong filter is refused before anything is written
        self._prepare_folder()
        with _replacing(self._folder / INDEX_NAME) as index:
            index.write(index_header())
            for document, complaint in overlapped(self._write, chain(first, found)):
                if complaint:
                    self.failures += 1
                    self._complain(complaint)
                else:
                    self.exported += 1
                    index.write(index_row(document))
                    yield document

    def _prepare_folder(self) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        index = self._folder / INDEX_NAME
        if index.exists() and not index.read_bytes().startswith(index_header()):
            raise BadInput(f"{index} is not as an export left it. Move it away, or choose another folder.")

    def _write(self, document: Document) -> tuple[Document, str | None]:
        path = self._folder / export_name(document)
        if path.exists():
            is_same = _sha256(path.read_bytes()) == document.sha256
            return document, None if is_same else f"{path} was changed, and is left as it is."
        try:
            content = content_of(self._stores.documents, document)
        except NotFound as error:
            return document, str(error)
        if _sha256(content) != document.sha256:
            return document, f"The object {document.key} is damaged. Run `mailchute reconcile --verify --repair`."
        with _replacing(path) as file:
            file.write(content)
        return document, None


@contextmanager
def _replacing(path: Path) -> Iterator[BinaryIO]:
    draft = path.with_name(f".draft-{secrets.token_hex(8)}")
    try:
        with draft.open("xb") as file:
            yield file
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
