"""What was read from a document: markdown, rows, or why neither could be had."""

from collections.abc import Collection
from dataclasses import dataclass, fields
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, select

from mailchute import clock, search
from mailchute.queries.listing import full_id
from mailchute.tables.handoff import conversions
from mailchute.tables.mail import documents


@dataclass(frozen=True, slots=True)
class StoredConversion:
    """Exactly one of `markdown`, `rows` and `error` is set, and `rows` may be empty."""

    document_id: str
    engine: str
    markdown: str | None
    rows: list[dict[str, str]] | None
    error: str | None
    converted_at: datetime

    @property
    def result(self) -> dict[str, Any]:
        found = {"markdown": self.markdown, "rows": self.rows, "parseError": self.error}
        return {"parseEngine": self.engine} | {key: value for key, value in found.items() if value is not None}

    def as_json(self) -> dict[str, Any]:
        return {"document_id": self.document_id, "converted_at": clock.stamp(self.converted_at)} | self.result


_CONVERSIONS = select(*(conversions.c[field.name] for field in fields(StoredConversion)))


def get_conversion(connection: Connection, short_id: str, org: str | None = None) -> StoredConversion | None:
    """Takes a document's id. None while that document has not been converted."""
    document_id = full_id(connection, documents.c.id, short_id, org, "document")
    return conversions_of(connection, [document_id]).get(document_id)


def conversions_of(connection: Connection, document_ids: Collection[str]) -> dict[str, StoredConversion]:
    rows = connection.execute(_CONVERSIONS.where(conversions.c.document_id.in_(document_ids)))
    return {row.document_id: StoredConversion(**row._asdict()) for row in rows}


def add_converted_words(connection: Connection, mail_id: str, document_ids: Collection[str]) -> None:
    """Lets a mail be found by the text of documents that were converted before it repeated them."""
    if not document_ids:
        return
    if words := connection.scalars(
        select(conversions.c.words).where(conversions.c.document_id.in_(document_ids))
    ).all():
        search.add_words(connection, mail_id, " ".join(words))
