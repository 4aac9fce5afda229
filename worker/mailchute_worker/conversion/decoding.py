"""Turns a table's bytes into text. A CSV file does not say its code page, and spreadsheets save in the local one."""

import chardetng_py
from charset_normalizer import from_bytes

from mailchute.errors import BadInput
from mailchute.text import storable

_UNICODE = ["utf_8", "utf_16", "utf_32"]
# The detector's names are those of the web, where each stands for its Windows superset.
_MEANT = {"Shift_JIS": "cp932", "EUC-KR": "cp949", "Big5": "cp950"}
# Common in Western invoices, yet enough for the detector to turn "£12" into "Ł12" and "Pièces" into "Pičces".
_WESTERN = set("£¥€©±¼½¾µ’âçèêìîïùœ")
_FIX = "Ask the sender to save it as CSV in UTF-8."
_NO_TEXT = f"The file is not text in a known encoding. {_FIX}"


def table_text(content: bytes) -> str:
    match = from_bytes(content, cp_isolation=_UNICODE, threshold=100).best()  # tables look like noise
    text = (_in_code_page(content) if match is None else str(match)).rstrip("\x00\x1a")  # padding, and DOS's end mark
    if text.count("\x00") > len(text) / 10:
        raise BadInput(_NO_TEXT)
    return storable(text).lstrip("\ufeff")


def _in_code_page(content: bytes) -> str:
    page = chardetng_py.detect(content)
    guessed, western = content.decode(_MEANT.get(page, page), "replace"), content.decode("cp1252", "replace")
    ours = set(western.replace("m³", ""))  # anywhere else, that byte is more likely a Polish ł
    disputed = {character for character in ours - set(guessed) if not character.isascii()}
    text = western if disputed <= _WESTERN else guessed
    if "\ufffd" in text:
        raise BadInput(_NO_TEXT)
    if text is guessed and len(disputed) == 1:
        raise BadInput(f"The file's encoding may be windows-1252 or {page}, which differ in one of its letters. {_FIX}")
    return text
