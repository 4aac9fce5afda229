"""Opens a wrapper one level deep. The readers of rare formats are imported when a mail first needs them."""

from mailchute import file_types as types
from mailchute_worker.reading.budget import Budget
from mailchute_worker.reading.charsets import to_text
from mailchute_worker.reading.contents import Attachment, Body, Contents
from mailchute_worker.reading.header_block import as_sent
from mailchute_worker.reading.mime import open_mime
from mailchute_worker.reading.model import FileRules, FoundFile
from mailchute_worker.reading.text_types import is_mail
from mailchute_worker.reading.transfer import undeclared_base64

_ALWAYS_OPENED = {types.MAIL, types.OUTLOOK, types.PASTED_OBJECT, types.TNEF, types.SIGNED, types.APPLE_SINGLE}


def is_wrapper(content_type: str, rules: FileRules) -> bool:
    return content_type in _ALWAYS_OPENED or (content_type == types.ZIP and rules.open_zip)


def open_wrapper(file: FoundFile, budget: Budget, subject: str, bodies: list[Body]) -> Contents:
    """Raises LimitExceeded, or if it is damaged any other error. The mail around it hints at its names' language."""
    content = file.content or b""
    if file.content_type == types.ZIP:
        from mailchute_worker.reading.wrappers.zip_archive import open_zip
        from mailchute_worker.reading.wrappers.zip_names import code_pages

        words = "".join(to_text(body.content[:2000], body.charset or "utf-8") for body in bodies)
        return open_zip(content, budget, code_pages(" ".join(b.charset for b in bodies), subject + file.name + words))
    if file.content_type == types.OUTLOOK:
        from mailchute_worker.reading.wrappers.outlook import open_msg

        return open_msg(content, budget)
    if file.content_type == types.PASTED_OBJECT:
        from mailchute_worker.reading.wrappers.compound_file import open_pasted_object

        return open_pasted_object(content, budget)
    budget.spend_bytes(len(content))  # the others give out no more than they are
    if file.content_type == types.TNEF:
        from mailchute_worker.reading.wrappers.tnef import open_tnef

        return open_tnef(content, budget)
    if file.content_type == types.APPLE_SINGLE:
        from mailchute_worker.reading.wrappers.apple_single import data_fork

        return Contents([Attachment(file.name, data_fork(content))])
    if file.content_type == types.SIGNED:
        return _open_signed(file.name, content, budget)
    return open_mime(as_sent(content), budget)


def _open_signed(name: str, content: bytes, budget: Budget) -> Contents:
    """S/MIME signs a mail's body. Some countries' e-invoices are a signed file, such as `invoice.xml.p7m`."""
    from mailchute_worker.reading.wrappers.smime import signed_content

    signed = signed_content(undeclared_base64(content) or content)
    if is_mail(signed[:8192]):
        return open_mime(as_sent(signed), budget)
    stem = name.rpartition(".")[0]
    return Contents([Attachment(stem if "." in stem else "", signed)])
