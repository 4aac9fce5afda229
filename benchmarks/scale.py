"""Times lists, filters, search and `show` on 1,000,000 mails in PostgreSQL and 100,000 in SQLite.

`fill` writes such records straight into a database, with no raw mail or objects behind them.
"""

import hashlib
import statistics
import tempfile
import timeit
from collections.abc import Callable, Iterator
from datetime import timedelta
from functools import partial

from sqlalchemy import Connection, text

from mailchute import clock
from mailchute.mailboxes.editing import create_mailbox
from mailchute.queries.documents import list_documents
from mailchute.queries.listing import Filter
from mailchute.queries.mail import get_story, list_mail
from mailchute.settings import Settings
from mailchute.stores import Stores
from mailchute.vocabulary import Reason, Status
from stack.postgres import Postgres

_SECONDS_APART = 30
_TEXT = "please find our invoice attached payment is due within days kind regards accounts receivable"
# Half of the mail goes to org0/box0. Of 100 mails, 5 are held; of 10,000, one has failed and one has a rare tag.
_NUMBERED = """
    WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {count})
    SELECT n, {id} AS id, {at} AS at, CASE WHEN n % 2 = 0 THEN 0 ELSE n / 2 % 20 END AS box, n * 7 % 1999 AS vendor,
        CASE WHEN n % 20 = 7 THEN 'held' WHEN n % 10000 = 11 THEN 'failed' ELSE 'processed' END AS status,
        CASE WHEN n % 20 = 7 THEN 'sender_not_whitelisted' WHEN n % 10000 = 11 THEN 'unreadable' END AS reason,
        CASE WHEN n % 10000 = 12 THEN 'ar-invoices' ELSE 'ap-bills' END AS tag,
        CASE WHEN n % 101 = 0 THEN ' reminder' ELSE '' END || CASE WHEN n % 251 = 0 THEN ' overdue' ELSE '' END
            || CASE WHEN n % 11 = 0 THEN ' freight' WHEN n % 11 = 1 THEN ' rent' ELSE '' END
            || CASE WHEN n > {count} - 20 THEN ' newcomer' WHEN n <= {count} / 10 THEN ' bygone' ELSE '' END
            || CASE WHEN n * 20 / {count} IN (9, 10) THEN ' interim' ELSE '' END
            || CASE WHEN n % 5 = 0 AND n * 100 / {count} BETWEEN 90 AND 95 THEN ' lapsed' ELSE '' END AS topic
    FROM numbers"""
_INSERTS = (
    """INSERT INTO mails (id, revision, mailbox_id, org, recipient, tag, sender, from_address, contacts, subject,
        message_id, received_at, judged_at, status, reason, detail, raw_key, size, part_count, document_count, body,
        words)
    SELECT f.id, 1, b.id, b.org, 'in@mailchute.test', tag, 'billing@vendor' || vendor || '.example',
        'billing@vendor' || vendor || '.example',
        CAST('{{"from": ["billing@vendor' || vendor || '.example"], "to": [], "cc": []}}' AS {json}),
        'Invoice ' || n || topic, n || '@vendor.example', at, at, status, reason, reason, 'raw/' || f.id, 90000, 1,
        CASE WHEN reason IS NULL THEN 1 ELSE 0 END, '{text}',
        CAST('billing vendor example pdf {text} ' || vendor || ' ' || n || topic AS {words})
    FROM filling f JOIN mailboxes b ON b.name = 'org' || (box % 5) || '/box' || box ORDER BY n""",
    """INSERT INTO documents (id, mail_id, mailbox_id, org, tag, name, content_type, size, sha256, locked, received_at)
    SELECT id, id, mailbox_id, org, tag, 'invoice.pdf', 'application/pdf', 60000, id || id, false, received_at
    FROM mails WHERE reason IS NULL""",
    """INSERT INTO parts (mail_id, position, name, content_type, size, sha256, occurrence, path, locked, verdict,
        document_id)
    SELECT id, 1, 'invoice.pdf', 'application/pdf', 60000, id || id, 0, '[]', false,
        CASE WHEN reason IS NULL THEN 'document' ELSE 'skipped' END, CASE WHEN reason IS NULL THEN id END FROM mails""",
    """INSERT INTO copies (key, mail_id, received_at, client_address, queue_id, vouched)
    SELECT raw_key, id, received_at, '192.0.2.1', '', false FROM mails""",
)
_POSTGRESQL = {"id": "md5(n::text)", "at": "now() - ({count} - n) * interval '{apart} s'"}
_SQLITE = {"id": "md5(n)", "at": "datetime('now', ((n - {count}) * {apart}) || ' seconds') || '.000000'"}


def run() -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder, Postgres() as postgres:
        on_postgresql = {"data_dir": folder, "database_url": postgres.create_database()}
        return _measure("sqlite_100k", {"data_dir": folder}, 100_000) | _measure(
            "postgresql_1m", on_postgresql, 1_000_000
        )


def fill(stores: Stores, count: int) -> None:
    """Fills an empty database with mail up to now, in the 20 mailboxes org0/box0, org1/box1 … org4/box19."""
    database = stores.database
    database.migrate()
    for box in range(20):
        create_mailbox(database, stores.settings, f"org{box % 5}/box{box}", {})
    with database.write() as connection:
        _insert(connection, count, is_sqlite=database.is_sqlite)
    if not database.is_sqlite:
        with database.read() as connection:
            connection.execute(text("VACUUM ANALYZE"))  # as autovacuum would have by now


def timings(stores: Stores) -> dict[str, float]:
    """The median of five, in milliseconds."""
    with stores.database.read() as connection:
        return {
            name: 1000 * statistics.median(timeit.repeat(query, number=1, repeat=5))
            for name, query in _queries(connection)
        }


def _measure(label: str, settings: dict[str, str], count: int) -> dict[str, float]:
    with Stores(Settings.model_validate(settings)) as stores:
        fill(stores, count)
        return {f"scale_{label}_{name}_ms": took for name, took in timings(stores).items()}


def _insert(connection: Connection, count: int, *, is_sqlite: bool) -> None:
    if is_sqlite and (driver := connection.connection.driver_connection):
        driver.create_function("md5", 1, _id_of)
    own = _SQLITE if is_sqlite else _POSTGRESQL
    numbered = _NUMBERED.format(count=count, id=own["id"], at=own["at"].format(count=count, apart=_SECONDS_APART))
    connection.execute(text(f"CREATE TEMPORARY TABLE filling AS {numbered}"))
    types = {"json": "TEXT", "words": "TEXT"} if is_sqlite else {"json": "json", "words": "tsvector"}
    for insert in _INSERTS:
        connection.execute(text(insert.format(text=_TEXT, **types)))
    connection.execute(text("DROP TABLE filling"))


def _id_of(number: int) -> str:
    return hashlib.md5(str(number).encode(), usedforsecurity=False).hexdigest()


def _queries(connection: Connection) -> Iterator[tuple[str, Callable[[], object]]]:
    month_ago = clock.now() - timedelta(days=30)
    filters = {
        "list": Filter(),
        "list_org": Filter(org="org3"),
        "list_mailbox": Filter(mailbox="org1/box1"),
        "list_dates": Filter(since=month_ago - timedelta(days=1), until=month_ago),
        "list_rare_tag": Filter(tag="ar-invoices"),
        "list_sender": Filter(sender="billing@vendor1042.example"),
        "search_number": Filter(text="54321"),
        "search_absent": Filter(text="zeppelin"),
        "search_only_new": Filter(text="newcomer"),
        "search_only_old": Filter(text="bygone"),
        "search_only_old_in_org": Filter(org="org3", text="bygone"),
        "search_only_old_in_mailbox": Filter(mailbox="org1/box1", text="bygone"),
        "search_only_midway": Filter(text="interim"),
        "search_until_lately": Filter(text="lapsed"),
        "search_1_in_251": Filter(text="overdue"),
        "search_1_in_101": Filter(text="reminder"),
        "search_common": Filter(text="invoice"),
        "search_common_and_rare": Filter(text="invoice 54321"),
        "search_common_never_together": Filter(text="freight rent"),
        "search_common_in_org": Filter(org="org3", text="invoice"),
        "search_rare_in_big_mailbox": Filter(org="org0", mailbox="org0/box0", text="54320"),
    }
    for name, wanted in filters.items():
        yield f"mail_{name}", partial(list_mail, connection, wanted, 50)
        yield f"documents_{name}", partial(list_documents, connection, wanted, 50)
    of_mail_alone = {
        "held": Filter(status=Status.HELD),
        "failed": Filter(status=Status.FAILED),
        "failed_in_big_mailbox": Filter(org="org0", mailbox="org0/box0", status=Status.FAILED),
        "reason": Filter(reason=Reason.UNREADABLE),
        "attention_in_org": Filter(org="org0", needs_attention=True),
    }
    for name, wanted in of_mail_alone.items():
        yield f"mail_list_{name}", partial(list_mail, connection, wanted, 50)
    yield "mail_list_deep_page", partial(list_mail, connection, Filter(), 50, (month_ago, ""))
    yield "documents_list_voided", partial(list_documents, connection, Filter(), 50, voided=True)
    yield "mail_show", partial(get_story, connection, _id_of(54321)[:10])
