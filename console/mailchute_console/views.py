"""How mail, parts and documents look on a terminal."""

from collections.abc import Iterable

import click

from mailchute.queries.listing import SHORT_ID
from mailchute.queries.mail import Story, only_duplicates, parts_of
from mailchute.records import Document, Mail, Part
from mailchute.stores.database import Database
from mailchute.text import byte_size, one_line
from mailchute_console.output import print_fields, print_json, print_table, when

_LINES_OF_BODY = 40


def show_mail_list(
    database: Database, mails: Iterable[Mail], as_json: bool, *, if_empty: str = "No mail matches."
) -> None:
    if as_json:
        return print_json(mail.as_json() for mail in mails)
    columns = "id", "received", "mailbox", "from", "subject", "status", "reason", "docs"
    return print_table(columns, (_mail_row(database, mail) for mail in mails), if_empty=if_empty)


def show_document_list(documents: Iterable[Document], as_json: bool, bucket: str) -> None:
    if as_json:
        return print_json(document.as_json(bucket) for document in documents)
    columns = "id", "received", "mailbox", "tag", "name", "size", "from"
    empty = "No documents match. `mailchute mail list` shows what became of each mail."
    return print_table(columns, map(_document_row, documents), if_empty=empty)


def show_parts(parts: Iterable[Part]) -> None:
    columns = "#", "name", "type", "size", "verdict", "document", "why"
    print_table(columns, map(_part_row, parts), if_empty="It has no files.")


def show_story(story: Story) -> None:
    mail = story.mail
    print_fields(
        {"Id": mail.id, "Status": mail.status, "Reason": mail.reason and f"{mail.reason}: {mail.detail}"}
        | {"Mailbox": mail.mailbox, "Tag": mail.tag}
        | {field.title(): mail.contacts[field] for field in ("from", "to", "cc")}
        | {"Subject": mail.subject, "Date": mail.sent_at and when(mail.sent_at), "Message-ID": mail.message_id}
        | {"Envelope": f"<{mail.sender}> to <{mail.recipient}>", "Verified by": mail.verified_by or "nothing"}
        | {"Size": byte_size(mail.size), "Raw key": mail.raw_key}
    )
    click.echo()
    show_parts(story.parts)
    click.echo()
    print_table(("time (UTC)", "what happened"), ((f"{at:%Y-%m-%d %H:%M:%S}", text) for at, text in story.timeline()))
    _show_body(story.body)


def _show_body(body: str) -> None:
    if lines := body.strip().splitlines():
        click.echo("\n" + "\n".join(f"| {one_line(line[:1000])}" for line in lines[:_LINES_OF_BODY]))
    if len(lines) > _LINES_OF_BODY:
        click.echo(f"({len(lines) - _LINES_OF_BODY} more lines; --json has them all)")


def _mail_row(database: Database, mail: Mail) -> tuple[object, ...]:
    start = mail.id[:SHORT_ID], when(mail.received_at), mail.mailbox, mail.from_address or mail.sender
    return *start, mail.subject[:80], mail.status, _reason(database, mail), mail.document_count


def _reason(database: Database, mail: Mail) -> str | None:
    if mail.reason or mail.document_count:
        return mail.reason
    with database.read() as connection:
        return "only duplicates" if only_duplicates(parts_of(connection, [mail.id])[mail.id]) else None


def _document_row(document: Document) -> tuple[object, ...]:
    start = document.id[:SHORT_ID], when(document.received_at), document.mailbox, document.tag, document.name
    return *start, byte_size(document.size), document.metadata["from"]


def _part_row(part: Part) -> tuple[object, ...]:
    name = " > ".join([*part.path, part.name]) + " (locked)" * part.locked
    document, why = (part.document_id or "")[:SHORT_ID], part.reason and f"{part.reason}: {part.detail}"
    return part.position, name, part.content_type, byte_size(part.size), part.verdict, document, why
