"""Ways to lose things, and to see what is left."""

from datetime import timedelta

from sqlalchemy import delete, select, update

from mailchute import clock
from mailchute.envelope import Envelope
from mailchute.stores.raw import Copy, mail_id_of
from mailchute.tables.operations import watermarks
from mailchute.tables.tasks import tasks
from mailchute_handler.accept import accept
from tests.end_to_end.supplier import SENDER


def ago(**span):
    return clock.now() - timedelta(**span)


def store_only(system, content, to, sender=SENDER, **envelope) -> Copy:
    """Leaves a copy in the raw store, with neither a job nor a record."""
    stored = []
    envelope = Envelope(sender, getattr(to, "address", to), **{"vouched": True} | envelope)
    accept(system.stores, content, envelope, stored.append)
    return stored[0]


def execute(system, statement):
    with system.stores.database.write() as connection:
        connection.execute(statement)


def make_due(system, kind):
    execute(system, update(tasks).where(tasks.c.kind == kind).values(due_at=ago(seconds=1)))


def drop_tasks(system, *kinds):
    execute(system, delete(tasks).where(tasks.c.kind.in_(kinds)))


def all_tasks(system):
    with system.stores.database.read() as connection:
        return connection.execute(select(tasks)).all()


def watermark(system):
    with system.stores.database.read() as connection:
        return connection.scalar(select(watermarks.c.reached).where(watermarks.c.name == "copies"))


def cut(system, key, keep):
    """Leaves the first bytes of an object in the raw store."""
    objects = system.stores.raw.objects
    stored = objects.get(key)
    objects.delete(key)
    objects.put(key, stored[:keep])


def stored_ids(system):
    return sorted(mail_id_of(item.key) for item in system.stores.raw.copies())


def object_keys(system):
    return [item.key for item in system.stores.documents.list("documents/")]


def records(system):
    """All that a rebuild must give back."""
    stories = [system.story(mail.id) for mail in system.mail()]
    documents = [
        *system.cli("documents", "list", "--json").json,
        *system.cli("documents", "list", "--voided", "--json").json,
    ]
    return [(story.mail.as_json(), story.parts, story.copies) for story in stories], documents


def with_empty_database(system, request, tmp_path):
    """Keeps the mailboxes and the objects."""
    (tmp_path / "mailboxes.json").write_bytes(system.cli("mailbox", "export").stdout)
    if system.stores.database.is_sqlite:
        system.configure(database_url=f"sqlite:///{tmp_path / 'empty.sqlite'}")
    else:
        system.configure(database_url=request.getfixturevalue("postgres").create_database())
    system.stores.database.migrate()
    system.cli("mailbox", "import", tmp_path / "mailboxes.json")
