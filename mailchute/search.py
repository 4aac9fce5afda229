"""Full-text search. Words are cut here, so both databases find the same mail and neither parses a sender's text."""

import re
import unicodedata
from itertools import islice

from sqlalchemy import ColumnElement, Connection, column, false, literal, select, table, update

from mailchute.tables.columns import Words
from mailchute.tables.mail import mails

_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W\d_\u3040-\u30ff\u3400-\u9fff]+|\d+")
_ACCENTS = re.compile("[\u0300-\u036f]")
_WORD_LENGTH = 32
_MOST_WORDS = 3000  # twice this many of the longest words stay under PostgreSQL's 1 MB for a tsvector
_MOST_CHARACTERS = 200_000


def words_of(*texts: str) -> str:
    """The distinct words, without case or accents. Letters and digits part, so that 1042 finds INV1042."""
    plain = " ".join(part[:_MOST_CHARACTERS] for part in texts).casefold()
    if not plain.isascii():
        plain = _ACCENTS.sub("", unicodedata.normalize("NFKD", plain)).lower()
    return " ".join(islice(dict.fromkeys(word[:_WORD_LENGTH] for word in _WORD.findall(plain)), _MOST_WORDS))


def matching(connection: Connection, query: str) -> ColumnElement[bool]:
    """Mail that has every word of the query. A word of three or more characters may be the start of a longer one."""
    words = words_of(query).split()[:32]
    if not words:
        return false()
    if connection.dialect.name == "postgresql":
        terms = " & ".join(f"{word}:*" if len(word) > 2 else word for word in words)
        return mails.c.words.bool_op("@@")(literal(terms, Words()))
    terms = " ".join(f'"{word}"*' if len(word) > 2 else f'"{word}"' for word in words)
    index = table("mail_search", column("rowid"), column("words"))
    return mails.c.number.in_(select(index.c.rowid).where(column("mail_search").bool_op("MATCH")(terms)))


def add_words(connection: Connection, mail_id: str, more: str) -> None:
    """Lets a mail be found by further text, such as what was read from its documents."""
    this_mail = mails.c.id == mail_id
    known = connection.execute(select(mails.c.words).where(this_mail).with_for_update()).scalar()
    if known is not None:
        words = dict.fromkeys([*known.replace("'", "").split(), *words_of(more).split()])
        connection.execute(update(mails).where(this_mail).values(words=" ".join(islice(words, 2 * _MOST_WORDS))))
