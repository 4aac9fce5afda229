"""Makes a document's object again from the mail that it came in."""

from mailchute.file_types import ANY
from mailchute.mailboxes.directory import mailbox_by_id
from mailchute.mailboxes.model import Rules
from mailchute.queries.mail import get_mail, raw_copy
from mailchute.records import Document
from mailchute.vocabulary import Output
from mailchute_worker.processing import Processor

# The rules may have changed since. Between them, these open every wrapper, none of the ZIPs, and the body.
_OTHER_RULES = Rules(types=(ANY,)), Rules(output=Output.INBOX), Rules(max_file_bytes=1, body_as_document=True)


def restore_object(processor: Processor, document: Document) -> bool:
    """Replaces whatever is under its key. False if the mail no longer gives those bytes."""
    stores = processor.stores
    with stores.database.read() as connection:
        mail, mailbox = get_mail(connection, document.mail_id), mailbox_by_id(connection, document.mailbox_id)
    copy = raw_copy(stores.raw, mail)
    for rules in mailbox, *_OTHER_RULES:
        for file in processor.read(copy, rules).files:
            if file.sha256 == document.sha256 and file.content is not None:
                stores.documents.delete(document.key)
                stores.documents.put(document.key, file.content)
                return True
    return False
