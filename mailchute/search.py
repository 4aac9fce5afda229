"""Full-text search. Words are cut here, so both databases find the same mail and neither parses a sender's text."""

import json
import re
import unicodedata
from collections.abc import Sequence
from itertools import islice

from sqlalchemy import (
    BigInteger,
    Boolean,
    ColumnElement,
    Connection,
    Integer,
    Select,
    any_,
    cast,
    column,
    false,
    func,
    literal,
    literal_column,
    select,
    table,
    update,
)

from mailchute.stores.database import Database
from mailchute.tables.columns import Words
from mailchute.tables.mail import mails

_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W\d_\u3040-\u30ff\u3400-\u9fff]+|\d+")
_ACCENTS = re.compile("[\u0300-\u036f]")
_WORD_LENGTH = 32
_MOST_WORDS = 3000  # twice this many of the longest words stay under PostgreSQL's 1 MB for a tsvector
_MOST_CHARACTERS = 200_000
_FEW = 3000
_SAMPLE, _STEP = 1000, 47
_COMMON = 5  # of the sample


def words_of(*texts: str) -> str:
    """The distinct words, without case or accents. Letters and digits part, so that 1042 finds INV1042."""
    plain = " ".join(part[:_MOST_CHARACTERS] for part in texts).casefold()
    if not plain.isascii():
        plain = _ACCENTS.sub("", unicodedata.normalize("NFKD", plain)).lower()
    return " ".join(islice(dict.fromkeys(word[:_WORD_LENGTH] for word in _WORD.findall(plain)), _MOST_WORDS))


def matching(connection: Connection, query: str) -> ColumnElement[bool]:
    """Mail that has every word of the query. A word of three or more characters may be the start of a longer one.

    Few matches are named by the index. Many are met sooner by reading from the newest mail on. Neither planner can
    tell these cases apart for a prefix, so a small query comes first.
    """
    words = words_of(query).split()[:32]
    if not words:
        return false()
    return (_in_postgresql if connection.dialect.name == "postgresql" else _in_sqlite)(connection, words)


def _in_sqlite(connection: Connection, words: list[str]) -> ColumnElement[bool]:
    terms = " ".join(f'"{word}"' + "*" * _is_prefix(word) for word in words)
    hits: Select[int] = (
        select(column("rowid")).select_from(table("mail_search")).where(column("mail_search").bool_op("MATCH")(terms))
    )
    if len(numbers := connection.scalars(hits.limit(_FEW + 1)).all()) <= _FEW:
        return mails.c.number.in_(select(column("value")).select_from(func.json_each(json.dumps(numbers))))
    return (mails.c.number + 0).in_(hits)  # the sum keeps SQLite from fetching and sorting them all


def _in_postgresql(connection: Connection, words: list[str]) -> ColumnElement[bool]:
    has_all = _has(words)
    last = connection.scalar(select(func.max(mails.c.number))) or 0
    *counts, with_all = _count_in_sample(connection, last, [*(_has([word]) for word in words), has_all])
    if with_all >= _COMMON:
        return has_all
    # The index collects every mail for each prefix, so it is asked only for the rarest words.
    rare = [word for word, count in zip(words, counts, strict=True) if count <= 3 * min(counts) + _COMMON]
    # The planner cannot see into a subquery or a cast. It takes each for selective, and so chooses the index.
    return mails.c.words.bool_op("@@")(select(_tsquery(rare)).scalar_subquery()) & (cast(has_all, Integer) == 1)


def _count_in_sample(connection: Connection, last: int, tests: list[ColumnElement[bool]]) -> Sequence[int]:
    """How many pass each test, among the latest mails taken at even steps."""
    numbers = select(func.generate_series(cast(last - _SAMPLE * _STEP, BigInteger), cast(last, BigInteger), _STEP))
    sample = mails.c.number == any_(func.array(numbers.scalar_subquery()))
    return connection.execute(select(*(func.count().filter(test) for test in tests)).where(sample)).one()


def _has(words: list[str]) -> ColumnElement[bool]:
    """The function behind `@@`, which uses no index."""
    return func.ts_match_vq(mails.c.words, _tsquery(words), type_=Boolean)


def _tsquery(words: list[str]) -> ColumnElement[str]:
    return literal(" & ".join(word + ":*" * _is_prefix(word) for word in words), Words()).op("::")(
        literal_column("tsquery")
    )


def _is_prefix(word: str) -> bool:
    return len(word) > 2


def add_words(connection: Connection, mail_id: str, more: str) -> None:
    """Lets a mail be found by further text, such as what was read from its documents."""
    this_mail = mails.c.id == mail_id
    known = connection.execute(select(mails.c.words).where(this_mail).with_for_update()).scalar()
    if known is not None:
        words = dict.fromkeys([*known.replace("'", "").split(), *words_of(more).split()])
        connection.execute(update(mails).where(this_mail).values(words=" ".join(islice(words, 2 * _MOST_WORDS))))


def forget_deleted(database: Database) -> None:
    """SQLite keeps deleted words in its index and its log until they are rewritten. PostgreSQL vacuums by itself."""
    if database.is_sqlite:
        with database.write() as connection:
            connection.exec_driver_sql("PRAGMA secure_delete = ON")
            connection.exec_driver_sql("INSERT INTO mail_search (mail_search) VALUES ('optimize')")
        with database.read() as connection:
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
