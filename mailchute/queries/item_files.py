"""Names the files of a work item. Robocorp's client uses the names as paths, unchecked and on any system."""

import re
from collections import Counter
from collections.abc import Collection
from pathlib import PurePosixPath

from sqlalchemy import Connection, select

from mailchute.tables.mail import documents, parts

RAW_MAIL = "__raw_mail"
HTML = "__mail.html"
_NOT_ON_WINDOWS = re.compile(r'[<>:"/\\|?*]|[. ]$|^(?=(?:con|prn|aux|nul|com\d|lpt\d) *(?:\.|$))', re.IGNORECASE)
_LONGEST_STEM = 180  # bytes, which leaves room in 255 for a number and an extension
_LONGEST_EXTENSION = 16


def attached_files(connection: Connection, mail_ids: Collection[str]) -> dict[str, dict[str, str]]:
    """For each mail, the names of its files and their documents. A voided one is left out, and renames no other."""
    found: dict[str, dict[str, str]] = {mail_id: {} for mail_id in mail_ids}
    taken = {mail_id: Counter([RAW_MAIL, HTML]) for mail_id in mail_ids}
    query = select(*parts.c["mail_id", "name", "document_id"], documents.c.voided_at).join_from(parts, documents)
    for part in connection.execute(query.where(parts.c.mail_id.in_(mail_ids)).order_by(parts.c.position)):
        name = _unique(*_portable(part.name), taken[part.mail_id])
        if part.voided_at is None:
            found[part.mail_id][name] = part.document_id
    return found


def _portable(name: str) -> tuple[str, str]:
    path = PurePosixPath(_NOT_ON_WINDOWS.sub("_", name))
    stem, extension = (path.stem, path.suffix) if len(path.suffix) <= _LONGEST_EXTENSION else (path.name, "")
    return stem.encode()[:_LONGEST_STEM].decode(errors="ignore"), extension


def _unique(stem: str, extension: str, taken: Counter[str]) -> str:
    """Without regard to case, which many file systems ignore."""
    name = plain = stem + extension
    while name.casefold() in taken:
        taken[plain.casefold()] += 1
        name = f"{stem} ({taken[plain.casefold()]}){extension}"
    taken[name.casefold()] = 1
    return name
