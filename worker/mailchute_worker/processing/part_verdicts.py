"""Gives the parts of a mail their verdicts, and documents their ids. Nothing here touches a store."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile

from mailchute import file_types
from mailchute.mailboxes.model import Mailbox, Rules
from mailchute.notes import Action
from mailchute.records import Mail, Part
from mailchute.vocabulary import Output, Reason, Status, Verdict, Why
from mailchute_worker.processing.known import Known
from mailchute_worker.reading import FileRules, FoundFile

SAME_FILE = Why(Reason.SAME_FILE, "This mailbox was sent the same file under this tag before.")
_WAITS = Why(Reason.MAIL_NOT_PROCESSED, "It becomes a document if the mail is processed.")


def file_rules(rules: Rules) -> FileRules:
    if rules.output is Output.DOCUMENTS:
        return FileRules(rules.types, rules.max_file_bytes, body_as_document=rules.body_as_document)
    return FileRules(("any",), max_file_bytes=None, open_zip=False)


def document_id(mailbox: Mailbox, tag: str, part: Part, *, keep_repeats: bool) -> str:
    """Stored documents depend on this, so it must never change."""
    where = f" {part.mail_id} {part.occurrence}" if keep_repeats else ""
    return hashlib.sha256(f"{mailbox.id} {part.sha256}{where} {tag}".encode()).hexdigest()[:32]


def judge_parts(known: Known, mail: Mail, files: tuple[FoundFile, ...], *, by_todays_rules: bool) -> list[Part]:
    """A part that has a document keeps it. A new document may yet turn out to be a duplicate."""
    earlier = {(part.sha256, part.occurrence): part for part in known.parts}
    if known.mailbox and known.mailbox.output is not Output.DOCUMENTS:
        files = tuple(_with_bare_mails_whole(files))
    parts = []
    for part in _as_read(mail.id, files):
        old = earlier.pop((part.sha256, part.occurrence), None)
        if old and (old.document_id or not by_todays_rules):
            part = old
        elif part.verdict is Verdict.DOCUMENT:
            part = (
                _wanted(known.mailbox, mail, part) if by_todays_rules else with_verdict(part, Verdict.SKIPPED, _WAITS)
            )
        parts.append(_promoted(known, part) if mail.status is Status.PROCESSED else part)
    parts += [part for part in earlier.values() if part.document_id or not by_todays_rules]
    return [part if part.position == place else replace(part, position=place) for place, part in enumerate(parts, 1)]


def parts_as_previewed(files: tuple[FoundFile, ...]) -> list[Part]:
    """As an empty mailbox would judge them."""
    parts, taken = list(_as_read("", files)), set()
    for index, part in enumerate(parts):
        if part.verdict is Verdict.DOCUMENT:
            parts[index] = with_verdict(part, Verdict.DUPLICATE, SAME_FILE) if part.sha256 in taken else part
            taken.add(part.sha256)
    return parts


def with_verdict(part: Part, verdict: Verdict, why: Why) -> Part:
    return replace(part, verdict=verdict, reason=why.reason, detail=why.detail)


def _with_bare_mails_whole(files: tuple[FoundFile, ...]) -> Iterator[FoundFile]:
    """An attached mail with no document in it is one itself, or its text would reach no output."""
    covered_until = 0
    for at, file in enumerate(files):
        is_mail = file.verdict is Verdict.OPENED and file.content_type in (file_types.MAIL, file_types.OUTLOOK)
        if is_mail and file.content and at >= covered_until:
            inside = _inside(file, files[at + 1 :])
            if not any(each.verdict is Verdict.DOCUMENT for each in inside):
                file, covered_until = replace(file, verdict=Verdict.DOCUMENT, why=None), at + 1 + len(inside)
        yield file


def _inside(wrapper: FoundFile, following: tuple[FoundFile, ...]) -> list[FoundFile]:
    return list(takewhile(lambda file: len(file.path) > len(wrapper.path), following))


def _as_read(mail_id: str, files: tuple[FoundFile, ...]) -> Iterator[Part]:
    seen: Counter[str] = Counter()
    for position, file in enumerate(files, 1):
        why = (file.why.reason, file.why.detail) if file.why else (None, None)
        facts = file.name, file.content_type, file.size, file.sha256, seen[file.sha256], list(file.path), file.locked
        yield Part(mail_id, position, *facts, file.verdict, why[0], why[1], None)
        seen[file.sha256] += 1


def _wanted(mailbox: Mailbox | None, mail: Mail, part: Part) -> Part:
    if mailbox is None or mail.status is not Status.PROCESSED:
        return with_verdict(part, Verdict.SKIPPED, _WAITS)
    keep_repeats = mailbox.output is not Output.DOCUMENTS
    return replace(part, document_id=document_id(mailbox, mail.tag, part, keep_repeats=keep_repeats))


def _promoted(known: Known, part: Part) -> Part:
    for note in known.noted(Action.PROMOTED):
        if (note.data["sha256"], note.data["occurrence"]) == (part.sha256, part.occurrence):
            why = Why(Reason.PROMOTED, f"{note.actor} made it a document.")
            return replace(with_verdict(part, Verdict.DOCUMENT, why), document_id=note.data["document_id"])
    return part
