"""The stores that the settings name. Each opens, and imports its driver, when it is first used."""

from __future__ import annotations

import threading
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

from mailchute.errors import BadSetting
from mailchute.settings import Settings
from mailchute.stores.objects import Objects
from mailchute.stores.raw import RawStore
from mailchute.stores.seen import NothingSeen, Seen

if TYPE_CHECKING:
    from mailchute.stores.database import Database
    from mailchute.stores.jobs import Jobs
    from mailchute.stores.rabbitmq import RabbitJobs

Store = TypeVar("Store")


def _opened_once(open_store: Callable[[Stores], Store]) -> Callable[[Stores], Store]:
    def get(self: Stores) -> Store:
        with self._opening:
            if open_store not in self._open:
                self._open[open_store] = open_store(self)
            store: Store = self._open[open_store]
            return store

    return get


class Stores:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._open: dict[object, Any] = {}
        self._opening = threading.RLock()

    @property
    @_opened_once
    def database(self) -> Database:
        from mailchute.stores.database import Database

        url = self.settings.database_url or f"sqlite:///{self._embedded_dir() / 'mailchute.sqlite'}"
        return Database(url, self.settings.service_timeout_seconds)

    @property
    @_opened_once
    def raw(self) -> RawStore:
        return RawStore(self._objects(self.settings.s3_raw_bucket))

    @property
    @_opened_once
    def documents(self) -> Objects:
        return self._objects(self.settings.s3_document_bucket)

    @property
    @_opened_once
    def broker(self) -> RabbitJobs | None:
        if not self.settings.amqp_url:
            return None
        from mailchute.stores.rabbitmq import RabbitJobs

        return RabbitJobs(self.settings.amqp_url, self.settings.service_timeout_seconds)

    @property
    @_opened_once
    def jobs(self) -> Jobs:
        if self.broker:
            return self.broker
        from mailchute.stores.job_table import TableJobs

        return TableJobs(self.database)

    @property
    @_opened_once
    def seen(self) -> Seen:
        if not self.settings.redis_url:
            return NothingSeen()
        from mailchute.stores.redis import RedisSeen

        return RedisSeen(self.settings.redis_url, self.settings.dedupe_seconds)

    def close(self) -> None:
        for store in self._open.values():
            if hasattr(store, "close"):
                store.close()
        self._open.clear()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _objects(self, bucket: str | None) -> Objects:
        if bucket:
            from mailchute.stores.s3 import S3Objects

            return S3Objects(bucket, self.settings)
        from mailchute.stores.files import FileObjects

        return FileObjects(self._embedded_dir())

    def _embedded_dir(self) -> Path:
        folder = self.settings.embedded_dir
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise BadSetting(f"Cannot use the folder {folder}: {error.strerror}. Set MAILCHUTE_DATA_DIR.") from None
        return folder
