"""Documents as one ZIP with its index. It is built before the answer starts, so a failure never gives half a file."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from typing import IO
from zipfile import ZipFile

from fastapi import Response
from fastapi.responses import StreamingResponse

from mailchute import clock
from mailchute.errors import BadInput
from mailchute.export import INDEX_NAME, export_name, index_header, index_row
from mailchute.file_types import ZIP
from mailchute.queries.documents import content_of
from mailchute.records import Document
from mailchute.stores import Stores
from mailchute_console.web.files import disposition

MOST_DOCUMENTS = 1000
_MOST_BYTES = 1 << 30


def zip_response(stores: Stores, documents: list[Document]) -> Response:
    if not documents:
        raise BadInput("There are no documents to download.")
    if len(documents) > MOST_DOCUMENTS or sum(document.size for document in documents) > _MOST_BYTES:
        raise BadInput(f"One download holds up to {MOST_DOCUMENTS:,} documents and 1 GB. Choose fewer days.")
    with ExitStack() as on_failure:
        file = on_failure.enter_context(tempfile.TemporaryFile())
        with ZipFile(file, "w") as archive:
            archive.writestr(INDEX_NAME, index_header() + b"".join(map(index_row, documents)))
            for document in documents:
                archive.writestr(export_name(document), content_of(stores.documents, document))
        on_failure.pop_all()
    name = disposition(f"documents-{clock.now().date()}.zip")
    headers = {"Content-Disposition": name, "Content-Length": str(file.tell())}
    return StreamingResponse(_chunks(file), media_type=ZIP, headers=headers)


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        yield from iter(lambda: file.read(1 << 20), b"")
