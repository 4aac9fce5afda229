"""Decides whether a file that is no wrapper becomes a document, and says why not."""

import re

from mailchute import file_types as types
from mailchute.text import byte_size
from mailchute.vocabulary import Reason, Verdict, Why
from mailchute_worker.reading.contents import Attachment
from mailchute_worker.reading.decoration import SHORTEST_SIDE, is_decoration
from mailchute_worker.reading.model import FileRules

_PROMOTE = "`mailchute mail promote ID POSITION`"
_REPLAY = "`mailchute replay ID`"
_SIGNATURE = Why(Reason.SIGNATURE, "This is the mail's digital signature, not a document.")
_SYSTEM_FILE = Why(Reason.SYSTEM_FILE, "The sender's computer added this file for its own use.")
_DECORATION = Why(
    Reason.INLINE_IMAGE,
    f"This image is shown in the mail and has a side under {SHORTEST_SIDE} pixels, like a logo. "
    f"If it is a document, run {_PROMOTE}.",
)
BANNER = Why(
    Reason.INLINE_IMAGE,
    f"This image is a banner in a receipt, whose body is the document. If it is one too, run {_PROMOTE}.",
)
_EMPTY = Why(Reason.EMPTY_FILE, "The file is empty. Ask the sender to send it again.")
_ENCRYPTED = Why(Reason.ENCRYPTED, "This is encrypted for its recipient. Ask the sender to send it without encryption.")
_CUT_SHORT = Why(Reason.BROKEN_FILE, "The mail ends in the middle of this file. Ask the sender to send it again.")

_SIGNATURE_TYPES = {types.SMIME_SIGNATURE, "application/x-pkcs7-signature", types.PGP_SIGNATURE}
_ENCRYPTED_TYPES = {types.SMIME_ENCRYPTED, types.PGP_ENCRYPTED, types.RIGHTS_MANAGED}
_SYSTEM_NAME = re.compile(r"(?:^|[/\\])(?:\.DS_Store|Thumbs\.db|desktop\.ini)$|(?:^|/)__MACOSX/", re.IGNORECASE)
_LAST_BYTES = {types.PDF: b"%%EOF", "image/png": b"IEND", "image/jpeg": b"\xff\xd9"}


def judge(attachment: Attachment, content_type: str, rules: FileRules) -> tuple[Verdict, Why | None]:
    if why := _why_skipped(attachment, content_type):
        return Verdict.SKIPPED, why
    if why := _why_unusable(attachment, content_type) or why_unwanted(content_type, attachment.content or b"", rules):
        return Verdict.REJECTED, why
    return Verdict.DOCUMENT, None


def why_unwanted(content_type: str, content: bytes, rules: FileRules) -> Why | None:
    if not types.accepts(rules.types, content_type):
        wider = ",".join([*rules.types, name]) if (name := types.friendly_name(content_type)) else types.ANY
        return Why(
            Reason.TYPE_NOT_ACCEPTED,
            f"The file is {content_type}, and the mailbox takes {', '.join(rules.types)}. To take this one, run "
            f"{_PROMOTE}; to take all such, `mailchute mailbox set ORG/NAME --types {wider}` and {_REPLAY}.",
        )
    if rules.max_file_bytes is not None and len(content) > rules.max_file_bytes:
        return Why(
            Reason.TOO_LARGE,
            f"The file is {byte_size(len(content))}, over the mailbox's {byte_size(rules.max_file_bytes)}. To take it, "
            f"run {_PROMOTE}, or `mailchute mailbox set ORG/NAME --max-file-size SIZE` and {_REPLAY}.",
        )
    return None


def _why_skipped(attachment: Attachment, content_type: str) -> Why | None:
    # A label counts only where the bytes are nothing that a mailbox could ask for by name.
    declared = "" if types.friendly_name(content_type) else attachment.declared_type
    if content_type in _SIGNATURE_TYPES or declared in _SIGNATURE_TYPES:
        return _SIGNATURE
    if content_type == types.APPLE_DOUBLE or _SYSTEM_NAME.search(attachment.name):
        return _SYSTEM_FILE
    if declared == "application/applefile" or (declared == types.PGP_ENCRYPTED and len(attachment.content or b"") < 32):
        return _SYSTEM_FILE  # the second is the version label of RFC 3156
    return _DECORATION if is_decoration(attachment, content_type) else None


def _why_unusable(attachment: Attachment, content_type: str) -> Why | None:
    if attachment.refusal:
        return attachment.refusal
    if not attachment.content:
        return _EMPTY
    if content_type in _ENCRYPTED_TYPES:
        return _ENCRYPTED
    if (
        attachment.unterminated
        and _LAST_BYTES.get(content_type, b"") not in attachment.content.rstrip(b"\0 \r\n")[-1024:]
    ):
        return _CUT_SHORT
    return None
