"""Makes a sender's words fit for a mail of ours: short, on one line, and no link to click."""

import re
import unicodedata

from mailchute.text import one_line

_ADDRESS = re.compile(r"[\w.+=-]+@[\w.-]+,?")
_FILE_ENDING = r"(?:pdf|png|jpe?g|gif|tiff?|heic|docx?|xlsx?|pptx?|csv|txt|xml|html?|eml|msg|exe)\W*$"
# Mail programs make links of bare host names too. IDNA takes three further characters for a dot.
_DOT_IN_HOST = re.compile(rf"(?<=\w)[.。．｡](?=[^\W\d_]{{2}}|\d+[/:])(?!{_FILE_ENDING})", re.IGNORECASE)
_QUOTES = re.compile('["“”„‟＂]')


def inert(text: str, longest: int = 120) -> str:
    visible = "".join(each for each in one_line(text[: 10 * longest]) if unicodedata.category(each) != "Cf")
    line = " ".join(visible.split())  # a run of spaces could push words to the start of a wrapped line
    line = line if len(line) <= longest else line[:longest] + "..."
    # In a header, an RFC 2047 word would be decoded again, and could hold anything.
    return " ".join(map(_unlinked, line.split())).replace("=?", "= ?")


def quoted(text: str) -> str:
    return '"' + _QUOTES.sub("'", inert(text)) + '"'


def _unlinked(word: str) -> str:
    if _ADDRESS.fullmatch(word):
        return word
    return _DOT_IN_HOST.sub("[.]", word).replace(":/", "[:]/").replace("\\\\", "\\ \\")
