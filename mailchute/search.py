"""Full-text search. Words are cut here, so both databases find the same mail and neither parses a sender's text."""

import json
import re
import unicodedata
from collections.abc import Sequence
from datetime import datetime
from itertools import islice
from typing import NamedTuple

from sqlalchemy import (
    BigInteger,
    Boolean,
    ColumnElement,
    Connection,
    Integer,
    Select,
    any_,
    bindparam,
    cast,
    column,
    false,
    func,
    literal,
    literal_column,
    select,
    table,
    text,
    update,
)

from mailchute.stores.database import Database
from mailchute.tables.columns import Moment, Words
from mailchute.tables.mail import mails

_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W\d_\u3040-\u30ff\u3400-\u9fff]+|\d+")
_GROUPED_NUMBER = re.compile(r"[0-9](?<![0-9]{2})[0-9]*+(?:[-/.,'_][0-9]++)+")
_SEPARATORS = str.maketrans("", "", "-/.,'_")
_ACCENTS = re.compile("[\u0300-\u036f]")
_WORD_LENGTH = 32
_MOST_WORDS = 3000  # twice this many of the longest words stay under PostgreSQL's 1 MB for a tsvector
_MOST_CHARACTERS = 200_000
_FEW = 3000
_SAMPLE, _STEP = 1000, 13
_COMMON = 10  # of the sample
_INDEXED_STEP = 97  # the index mail_search_sample holds the mails whose number is a multiple of it
# The search index holds each mail's day beside its words, so it leaves out earlier matches before any is fetched.
_IN_DAYS = text(
    """ARRAY[date(timezone('UTC', mails.received_at))] && ARRAY(
        SELECT :first + generate_series(0, date(timezone('UTC', least(max(received_at), :end))) - :first) FROM mails)"""
).bindparams(bindparam("end", type_=Moment))


class Match(NamedTuple):
    test: ColumnElement[bool]
    fetches_all: bool = False  # the matches come in no order, so a page of them costs as much as all


def words_of(*texts: str) -> str:
    """The distinct words, then numbers as people also type them: 2027-00412 adds 412 and 202700412."""
    plain = _plain(" ".join(part[:_MOST_CHARACTERS] for part in texts))
    words = _cut(plain)
    words += [word.lstrip("0") or word for word in words if word[0] == "0"]
    words += " ".join(_GROUPED_NUMBER.findall(plain)).translate(_SEPARATORS).split()
    return " ".join(_distinct(words))


def query_words(query: str) -> list[str]:
    return _cut(_plain(query[:_MOST_CHARACTERS]))[:32]


def _plain(text: str) -> str:
    """Without case or accents."""
    text = text.casefold()
    return text if text.isascii() else _ACCENTS.sub("", unicodedata.normalize("NFKD", text)).lower()


def _cut(plain: str) -> list[str]:
    """Letters and digits part, so that 1042 finds INV1042."""
    return _distinct(_WORD.findall(plain))


def _distinct(words: list[str]) -> list[str]:
    return list(islice(dict.fromkeys([word[:_WORD_LENGTH] for word in words]), _MOST_WORDS))


def matching(connection: Connection, query: str) -> Match:
    """Mail that has every word of the query. A word of three or more characters may be the start of a longer one.

    Few matches are named by the index. Many are met sooner by reading from the newest mail on. Neither planner can
    tell these cases apart for a prefix, so a small query comes first.
    """
    words = query_words(query)
    if not words:
        return Match(false())
    is_postgresql = connection.dialect.name == "postgresql"
    return _in_postgresql(connection, words) if is_postgresql else Match(_in_sqlite(connection, words))


def latest(
    connection: Connection, tests: Sequence[ColumnElement[bool]], count: int, end: datetime | None
) -> ColumnElement[bool] | None:
    """The time span of well over `count` of the latest mails that pass, guessed from a sample. None if few pass.

    `end` is a time after which none passes.
    """
    needed = 4 + 3 * count // _INDEXED_STEP
    enough = max(needed, _FEW // _INDEXED_STEP)
    sample = select(mails.c.received_at).where(text(f"number % {_INDEXED_STEP} = 0"), *tests)
    times = connection.scalars(sample.order_by(mails.c.received_at.desc()).limit(enough)).all()
    if len(times) < enough:
        return None
    since: datetime = times[needed - 1]
    return (mails.c.received_at >= since) & _IN_DAYS.bindparams(first=since.date(), end=end)


def _in_sqlite(connection: Connection, words: list[str]) -> ColumnElement[bool]:
    terms = " ".join(f'"{word}"' + "*" * _is_prefix(word) for word in words)
    hits: Select[int] = (
        select(column("rowid")).select_from(table("mail_search")).where(column("mail_search").bool_op("MATCH")(terms))
    )
    if len(numbers := connection.scalars(hits.limit(_FEW + 1)).all()) <= _FEW:
        return mails.c.number.in_(select(column("value")).select_from(func.json_each(json.dumps(numbers))))
    return (mails.c.number + 0).in_(hits)  # the sum keeps SQLite from fetching and sorting them all


def _in_postgresql(connection: Connection, words: list[str]) -> Match:
    has_all = _has(words)
    last = connection.scalar(select(func.max(mails.c.number))) or 0
    *counts, with_all = _count_in_sample(connection, last, [*(_has([word]) for word in words), has_all])
    if with_all >= _COMMON:
        return Match(has_all)
    # The index collects every mail for each prefix, so it is asked only for the rarest words.
    rare = [word for word, count in zip(words, counts, strict=True) if count <= 3 * min(counts) + _COMMON]
    # The planner cannot see into a subquery or a cast. It takes each for selective, and so chooses the index.
    indexed = mails.c.words.bool_op("@@")(select(_tsquery(rare)).scalar_subquery())
    return Match(indexed & (cast(has_all, Integer) == 1), fetches_all=True)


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


def has_word(words: ColumnElement[str], word: str) -> ColumnElement[bool]:
    """The same test without an index, on a text column that `words_of` wrote."""
    return (literal(" ") + words + " ").like(f"% {word}%" if _is_prefix(word) else f"% {word} %")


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
            connection.exec_driver_sql("INSERT INTO mail_search (mail_search) VALUES ('optimize')")
        with database.read() as connection:
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
