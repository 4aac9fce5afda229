"""Reads one mail."""

import hashlib

import magic
import mailparser

from mailchute.file_types import ANY, FILE_TYPES
from mailchute.settings import Settings
from mailchute.text import one_line, storable
from mailchute.vocabulary import Reason, Verdict, Why
from mailchute_worker.reading.model import Contact, FileRules, FoundFile, Headers, Reading


def read_headers(raw: bytes) -> Headers:
    mail = mailparser.parse_from_bytes(raw.partition(b"\r\n\r\n")[0].partition(b"\n\n")[0] + b"\n\n")
    from_, to, cc, reply_to = (
        tuple(Contact(one_line(name), one_line(address)) for name, address in found)
        for found in (mail.from_, mail.to, mail.cc, mail.reply_to)
    )
    author = from_[0].address if len(from_) == 1 == len(mail.message.get_all("from")) else None
    subject, message_id = one_line(str(mail.subject)), one_line(str(mail.message_id)).strip("<>")
    return Headers(subject, message_id, mail.date, from_, to, cc, reply_to, author)


def read_mail(raw: bytes, settings: Settings, rules: FileRules = FileRules()) -> Reading:  # noqa: B008
    mail = mailparser.parse_from_bytes(raw)
    files = []
    for part in mail.message.walk():
        if part.is_multipart() or (part.get_content_maintype() == "text" and not part.get_filename()):
            continue
        content = part.get_payload(decode=True)
        kind = magic.from_buffer(content, mime=True)
        taken = ANY in rules.types or any(kind in FILE_TYPES[name] for name in rules.types)
        why = None if taken else Why(Reason.TYPE_NOT_ACCEPTED, f"The mailbox does not take {kind}.")
        name, digest = one_line(part.get_filename() or "attachment"), hashlib.sha256(content).hexdigest()
        verdict = Verdict.DOCUMENT if taken else Verdict.REJECTED
        files.append(FoundFile(name, kind, len(content), digest, content, (), verdict, why))
    html = storable("".join(mail.text_html)) or None
    return Reading(read_headers(raw), storable("".join(mail.text_plain)), html, tuple(files))
