"""The metadata that all tables join, and column types that behave alike on both databases."""

from datetime import UTC, datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import JSON, BigInteger, DateTime, Dialect, Enum, Integer, MetaData, Text, TypeDecorator
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.types import UserDefinedType

metadata = MetaData()

Serial = BigInteger().with_variant(Integer(), "sqlite")  # SQLite numbers rows only in an INTEGER key
Json = JSON(none_as_null=True)
# Ids are looked up by prefix, and keys compared with S3's listing, so both sort by byte.
Key = Text().with_variant(Text(collation="C"), "postgresql")


class Moment(TypeDecorator[datetime]):
    """A time that comes back in UTC, although SQLite keeps no zone."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC))


def code_of(codes: type[StrEnum]) -> Enum:
    """Text in the database, so that a new code needs no migration."""
    return Enum(codes, native_enum=False, length=None, values_callable=lambda _: [code.value for code in codes])


class Words(UserDefinedType[str]):
    """Search words, as `mailchute.search.words_of` writes them."""

    cache_ok = True


@compiles(Words)
def _words_type(_words: Words, compiler: Any, **_: Any) -> str:
    return "TSVECTOR" if compiler.dialect.name == "postgresql" else "TEXT"
