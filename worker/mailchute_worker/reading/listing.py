"""Lists every file in a mail with its verdict, depth first: a wrapper, then what it holds."""

import hashlib
from dataclasses import replace

from mailchute import file_types as types
from mailchute.vocabulary import Reason, Verdict, Why
from mailchute_worker.reading.body import body_file
from mailchute_worker.reading.budget import Budget, LimitExceeded
from mailchute_worker.reading.contents import Attachment, Contents, is_written
from mailchute_worker.reading.decoration import mark_referenced
from mailchute_worker.reading.model import FileRules, FoundFile
from mailchute_worker.reading.names import file_name
from mailchute_worker.reading.opening import is_wrapper, open_wrapper
from mailchute_worker.reading.pdf import is_locked
from mailchute_worker.reading.receipts import Placed, is_banner, may_be_artwork, states_amount, without_covering_notes
from mailchute_worker.reading.sniffing import sniff
from mailchute_worker.reading.verdicts import BANNER, judge, why_unwanted

_OPENED = Why(Reason.WRAPPER, "This wrapper was opened. What it holds is listed after it.")
_BROKEN = Why(Reason.BROKEN_WRAPPER, "This wrapper is damaged and cannot be read in full. Ask the sender for it again.")
_CARRY_THE_BODY = {types.SIGNED, types.TNEF}


class Listing:
    def __init__(self, rules: FileRules, budget: Budget, subject: str) -> None:
        self.files: list[FoundFile] = []
        self._rules = rules
        self._budget = budget
        self._subject = subject
        self._mails: list[Placed] = []
        self._shown_in: dict[int, Contents] = {}  # by position among the files: the mail whose HTML shows it

    def add_mail(self, contents: Contents, path: tuple[str, ...] = ()) -> None:
        self._mails.append((contents, path))
        self._add_contents(contents, path)

    def add_bodies(self) -> None:
        """For want of a file. The bodies of attached mails count too, since a receipt is often forwarded as one."""
        documents = [position for position, file in enumerate(self.files) if file.verdict is Verdict.DOCUMENT]
        if not self._are_artwork_of_receipts(documents):
            return
        for position in documents:
            if is_banner(self.files[position]):
                self.files[position] = replace(self.files[position], verdict=Verdict.SKIPPED, why=BANNER)
        any_type = replace(self._rules, types=(types.ANY,))
        for contents, path in without_covering_notes(self._mails):
            if body := body_file(contents):
                content_type, content = body
                file = _unjudged(Attachment("mail" + types.EXTENSIONS[content_type], content), content_type, path)
                why = why_unwanted(content_type, content, any_type)
                self.files.append(replace(file, verdict=Verdict.REJECTED, why=why) if why else file)

    def _are_artwork_of_receipts(self, positions: list[int]) -> bool:
        if not all(position in self._shown_in and may_be_artwork(self.files[position]) for position in positions):
            return False
        return all(map(states_amount, {id(self._shown_in[each]): self._shown_in[each] for each in positions}.values()))

    def _add_contents(self, contents: Contents, path: tuple[str, ...]) -> None:
        mark_referenced(contents, also_inline=self._rules.body_as_document)
        for attachment in contents.attachments:
            content_type = self._type_of(attachment)
            file = _unjudged(attachment, content_type, path)
            if is_wrapper(content_type, self._rules) and not attachment.refusal:
                self._add_wrapper(file, attachment, contents)
            else:
                if attachment.referenced and content_type.startswith("image/"):
                    self._shown_in[len(self.files)] = contents
                verdict, why = judge(attachment, content_type, self._rules)
                self.files.append(replace(file, verdict=verdict, why=why) if why else file)

    def _add_wrapper(self, file: FoundFile, attachment: Attachment, outer: Contents) -> None:
        inner, why = self._open(file, attachment, outer)
        self.files.append(replace(file, verdict=Verdict.OPENED if why is _OPENED else Verdict.REJECTED, why=why))
        if file.content_type in _CARRY_THE_BODY and attachment.declared_type:  # a MIME part, so its body is the mail's
            if is_written(outer.text + outer.html):
                inner.attachments = [each for each in inner.attachments if not each.is_body]
            outer.text = outer.text if is_written(outer.text) else inner.text
            outer.html, inner.html = outer.html or inner.html, inner.html or outer.html
            self._add_contents(inner, (*file.path, file.name))
        else:
            self.add_mail(inner, (*file.path, file.name))

    def _open(self, file: FoundFile, attachment: Attachment, outer: Contents) -> tuple[Contents, Why]:
        try:
            self._budget.check_wrapper_depth(len(file.path) + 1)
            bodies = [body for mail in (outer, self._mails[0][0]) for body in mail.text[:1] + mail.html[:1]]
            inner = attachment.embedded or open_wrapper(file, self._budget, self._subject, bodies)
            self._budget.spend_parts(inner.part_count)
        except LimitExceeded as limit:
            return Contents(), limit.why
        except Exception:  # whatever a damaged file makes its library raise must not stop its neighbours
            return Contents(), _BROKEN
        return inner, _BROKEN if inner.damaged else _OPENED

    def _type_of(self, attachment: Attachment) -> str:
        if attachment.content is None:
            return types.OUTLOOK if attachment.embedded else types.UNKNOWN
        sniffed = sniff(attachment.content, attachment.name, self._budget)
        if attachment.content and not types.friendly_name(sniffed) and not is_wrapper(sniffed, self._rules):
            # A mail needs no particular header, so one that is labelled as mail may look like any text.
            labelled = attachment.declared_type in (types.MAIL, "message/global")
            return types.MAIL if labelled and sniffed.startswith(("text/", types.UNKNOWN)) else sniffed
        return sniffed


def _unjudged(attachment: Attachment, content_type: str, path: tuple[str, ...]) -> FoundFile:
    content = attachment.content
    sha256 = "" if content is None else hashlib.sha256(content).hexdigest()
    return FoundFile(
        name=file_name(attachment.name, content_type, sha256),
        content_type=content_type,
        size=attachment.declared_size if content is None else len(content),
        sha256=sha256,
        content=content,
        path=path,
        verdict=Verdict.DOCUMENT,
        why=None,
        locked=content_type == types.LOCKED_OFFICE or (content_type == types.PDF and is_locked(content or b"")),
        content_id=attachment.content_id,
    )
