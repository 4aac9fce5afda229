import pkgutil
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from mailchute import migrations, tables
from mailchute.errors import Unavailable
from mailchute.stores.database import Database
from mailchute.tables.columns import metadata
from mailchute.tasks import Task, add_tasks


@pytest.mark.filterwarnings("ignore::sqlalchemy.exc.SAWarning")
def test_the_migrations_make_the_tables_that_the_code_uses(each_database):
    for module in pkgutil.iter_modules(tables.__path__):
        import_module(f"mailchute.tables.{module.name}")
    options = {"compare_type": False, "include_name": lambda name, *_: not (name or "").startswith("mail_search")}
    with each_database.stores.database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection, opts=options), metadata) == []


def test_head_is_the_last_migration():
    assert ScriptDirectory(str(Path(migrations.__file__).parent)).get_current_head() == migrations.HEAD


def test_postgresql_says_when_it_needs_migrating(database_url):
    database = Database(database_url, 5)
    with pytest.raises(Unavailable, match="Run `mailchute migrate`"):
        database.check()
    assert (database.migrate(), database.migrate()) == (None, migrations.HEAD)
    database.check()
    database.close()


def test_a_schema_from_a_later_release_is_left_alone(each_database):
    with each_database.stores.database.write() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    assert "later release" in each_database.cli("migrate", code=1).stderr


def test_a_failed_transaction_leaves_nothing(each_database):
    with pytest.raises(ZeroDivisionError), each_database.stores.database.write() as connection:
        add_tasks(connection, [Task("kind", "name")])
        raise ZeroDivisionError
    assert each_database.tasks("kind") == []


def test_several_programs_may_be_first_to_open_sqlite(tmp_path):
    for attempt in range(5):
        databases = [Database(f"sqlite:///{tmp_path}/{attempt}.sqlite", 20) for _ in range(6)]
        with ThreadPoolExecutor(6) as pool:
            assert sorted(map(str, pool.map(Database.migrate, databases))) == [migrations.HEAD] * 5 + ["None"]


def test_a_restart_of_postgresql_fails_no_later_query(on_postgres, postgres):
    on_postgres.mailbox()
    postgres.stop()
    postgres.start()
    assert on_postgres.mail() == []
