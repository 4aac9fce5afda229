"""Jobs as rows of the tasks table, for running without RabbitMQ. Events without a queue have no listener here."""

from collections.abc import Sequence

from sqlalchemy import func, select

from mailchute.stores.database import Database
from mailchute.stores.jobs import QUEUE_OF_TOPIC, Message, Queue
from mailchute.tables.tasks import tasks
from mailchute.tasks import Task, add_tasks


class TableJobs:
    def __init__(self, database: Database) -> None:
        self._database = database

    def publish(self, messages: Sequence[Message]) -> None:
        jobs = [Task(QUEUE_OF_TOPIC[job.topic], job.id, job.body) for job in messages if job.topic in QUEUE_OF_TOPIC]
        with self._database.write() as connection:
            add_tasks(connection, jobs)

    def waiting(self, queue: Queue) -> int:
        with self._database.read() as connection:
            return connection.execute(
                select(func.count()).where(tasks.c.kind == queue, tasks.c.holder.is_(None))
            ).scalar_one()

    def check(self) -> None:
        self._database.check()
