"""Times whole pages and API lists over HTTP, with 100,000 mails in SQLite and in PostgreSQL. The goal is 100 ms."""

import statistics
import tempfile
import timeit

import httpx

from benchmarks.scale import fill
from mailchute.access.credentials import create_link, sign_in
from mailchute.access.model import Role
from mailchute.settings import Settings
from mailchute.stores import Stores
from mailchute_console.web.cookies import SESSION
from mailchute_console.web.server import listening, serving
from stack.postgres import Postgres

_MAILS = 100_000
_PATHS = {
    "inbox": "/",
    "inbox_of_mailbox": "/?mailbox=org0/box0",
    "inbox_failed": "/?status=failed",
    "search_number": "/?q=54320",
    "search_common": "/?q=invoice",
    "search_absent": "/?q=zeppelin",
    "search_sender": "/?sender=billing@vendor1042.example",
    "attention": "/attention",
    "documents": "/documents",
    "documents_search_common": "/documents?q=invoice",
    "overview": "/overview",
    "api_mail": "/api/v1/mail",
    "api_documents": "/api/v1/documents",
}


def run() -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder, Postgres() as postgres:
        on_postgresql = {"data_dir": folder, "database_url": postgres.create_database()}
        return _measure("sqlite", {"data_dir": folder}) | _measure("postgresql", on_postgresql)


def _measure(label: str, settings: dict[str, str]) -> dict[str, float]:
    """The slower of what an operator and what a person of the largest organization wait."""
    with Stores(Settings.model_validate(settings)) as stores, listening("127.0.0.1", 0) as listener:
        fill(stores, _MAILS)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        with serving(stores, listener), _person(stores, url, None) as one, _person(stores, url, "org0") as other:
            return {
                f"{label}_{name}_ms": max(_milliseconds(one, path), _milliseconds(other, path))
                for name, path in _PATHS.items()
            }


def _person(stores: Stores, url: str, org: str | None) -> httpx.Client:
    session = sign_in(stores.database, create_link(stores.database, "bench", org, Role.ADMIN, by="bench").secret)
    return httpx.Client(
        base_url=url, cookies={SESSION: session.secret if session else ""}, timeout=120, trust_env=False
    )


def _milliseconds(client: httpx.Client, path: str) -> float:
    """The median of seven."""
    return 1000 * statistics.median(timeit.repeat(lambda: client.get(path).raise_for_status(), number=1, repeat=7))
