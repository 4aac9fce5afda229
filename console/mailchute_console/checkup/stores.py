"""Checks each store by using it."""

import secrets
from collections.abc import Callable, Iterator
from functools import partial

from sqlalchemy import Connection

from mailchute.errors import Unavailable
from mailchute.migrations import HEAD
from mailchute.stores import Stores
from mailchute.stores.jobs import Queue
from mailchute.stores.objects import Objects
from mailchute_console.checkup.findings import Check, Finding, failed, ok, skipped, warning

_FOLDER_FIX = "Run as the user who owns that folder, make room on its disk, or set MAILCHUTE_DATA_DIR."
_POSTGRESQL_FIX = "Start PostgreSQL, check MAILCHUTE_DATABASE_URL, and after an upgrade run `mailchute migrate`."
_RABBITMQ_FIX = (
    "Start RabbitMQ and check MAILCHUTE_AMQP_URL. `rabbitmq-diagnostics alarms` shows a full disk or memory."
)
_CLOSED_TABLES = """
    SELECT DISTINCT tablename FROM pg_tables, unnest(ARRAY['SELECT', 'INSERT', 'UPDATE', 'DELETE']) AS privilege
    WHERE schemaname = current_schema() AND tablename <> 'alembic_version'
    AND NOT has_table_privilege(quote_ident(schemaname) || '.' || quote_ident(tablename), privilege) ORDER BY 1
"""


def store_checks(stores: Stores) -> list[Check]:
    settings = stores.settings
    is_postgresql = (settings.database_url or "").startswith("postgres")
    return [
        Check(
            "database", "The database", partial(_database, stores), _POSTGRESQL_FIX if is_postgresql else _FOLDER_FIX
        ),
        _objects_check("raw store", lambda: stores.raw.objects, settings.s3_raw_bucket, stores),
        _objects_check("document store", lambda: stores.documents, settings.s3_document_bucket, stores),
        Check("rabbitmq", "RabbitMQ", partial(_rabbitmq, stores), _RABBITMQ_FIX),
        Check("redis", "Redis", partial(_redis, stores), "Start Redis, or correct or unset MAILCHUTE_REDIS_URL."),
    ]


def _database(stores: Stores) -> Iterator[Finding]:
    stores.database.check()
    with stores.database.read() as connection:
        faults = [] if stores.database.is_sqlite else list(_postgresql_faults(connection))
    yield from faults or [ok(f"{stores.database.name} takes writes, and its schema is at version {HEAD}.")]


def _postgresql_faults(connection: Connection) -> Iterator[Finding]:
    if closed := connection.exec_driver_sql(_CLOSED_TABLES).scalars().all():
        fix = "GRANT SELECT, INSERT, UPDATE, DELETE on those tables to the user in MAILCHUTE_DATABASE_URL."
        yield failed(f"This user lacks rights on {', '.join(closed)}.", fix)
    for setting in ("fsync", "synchronous_commit"):
        if connection.exec_driver_sql(f"SHOW {setting}").scalar() == "off":
            yield warning(f"PostgreSQL's {setting} is off, so a crash can lose records.", f"Set {setting} = on.")


def _objects_check(name: str, store: Callable[[], Objects], bucket: str | None, stores: Stores) -> Check:
    place = f"The bucket {bucket}" if bucket else f"The folder {stores.settings.embedded_dir}"
    s3_fix = (
        "Check that S3 runs, that the bucket exists, and MAILCHUTE_S3_ENDPOINT and the AWS_* keys. "
        "They need s3:ListBucket, s3:GetObject and s3:PutObject."
    )
    return Check(name, place, lambda: [_probe(store(), place)], s3_fix if bucket else _FOLDER_FIX)


def _probe(objects: Objects, place: str) -> Finding:
    key, content = f"probe-{secrets.token_hex(8)}", secrets.token_bytes(32)  # where no mail or document is looked for
    objects.check()
    objects.put(key, content)
    try:
        is_intact = objects.get(key) == content and [each.key for each in objects.list(key)] == [key]
    finally:
        refusal = _refusal_to_delete(objects, key)
    if not is_intact:
        return failed(f"{place} did not give back what was just written.", "Use a store that reads its own writes.")
    if refusal:
        return warning(f"{key} could not be deleted. {refusal}", "Allow s3:DeleteObject, if mail is ever to be pruned.")
    return ok(f"{place} stored, gave back and deleted an object.")


def _refusal_to_delete(objects: Objects, key: str) -> Unavailable | None:
    try:
        objects.delete(key)
    except Unavailable as error:
        return error
    return None


def _rabbitmq(stores: Stores) -> Iterator[Finding]:
    if not stores.broker:
        yield skipped("Not in use: jobs wait in the database.")
        return
    stores.broker.check_publishing()
    if workers := stores.broker.consumers(Queue.MAIL):
        yield ok(f"RabbitMQ confirms messages. Workers that take mail from it: {workers}.")
    else:
        yield warning("RabbitMQ confirms messages, but no worker takes mail from it.", "Start `mailchute worker`.")


def _redis(stores: Stores) -> Iterator[Finding]:
    stores.seen.check()
    yield ok("Redis answers.") if stores.settings.redis_url else skipped("Not in use: the database finds repeats.")
