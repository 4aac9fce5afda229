"""How mailboxes look on a terminal."""

import shlex

from mailchute.mailboxes.model import Mailbox
from mailchute.text import byte_size
from mailchute.vocabulary import Output
from mailchute_console.output import print_fields, print_json, print_table, when


def show_mailbox_list(boxes: list[Mailbox], as_json: bool) -> None:
    if as_json:
        return print_json(box.as_json() for box in boxes)
    rows = ((box.name, box.address, box.state, box.output, len(box.whitelist) or "anyone") for box in boxes)
    empty = "There are no mailboxes. Make one with `mailchute mailbox create ORG/NAME`."
    return print_table(("name", "address", "state", "output", "senders"), rows, if_empty=empty)


def show_mailbox(box: Mailbox, as_json: bool) -> None:
    secrets = {
        "event_secret": box.event_url and box.event_secret,
        "target_secret": box.target_url and box.target_secret,
    }
    if as_json:
        return print_json([box.as_json() | secrets])
    former = [f"{each.address} until {when(each.accepted_until)}" for each in box.former_addresses]
    return print_fields(
        {"Mailbox": box.name, "Address": box.address}
        | {f"  {tag}": box.address_for(tag) for tag in box.tags}
        | {"Former": former, "State": box.state, "Owner": box.owner, "Output": box.output}
        | {"Whitelist": box.whitelist or "empty, so anyone may send", "No proof": box.no_proof}
        | {"Forwarders": box.forwarders, **_output_rules(box), "Notify": box.notify, "Receipts": box.receipts or None}
        | {"Events to": box.event_url or shlex.join(box.event_command), "Event secret": secrets["event_secret"]}
        | {"Target": box.target_url or shlex.join(box.target_command), "Target secret": secrets["target_secret"]}
    )


def _output_rules(box: Mailbox) -> dict[str, object]:
    if box.output is Output.INBOX:
        return {"Trigger": box.trigger, "Max emails": box.max_emails, "Attachments": box.include_attachments}
    if box.output is Output.WORK_ITEMS:
        return {"Trigger": box.trigger, "Parse": box.parse_mail, "Max payload": f"{box.max_payload_bytes} bytes"}
    return {
        "Types": box.types,
        "Max file size": byte_size(box.max_file_bytes),
        "Body too": box.body_as_document or None,
    }
