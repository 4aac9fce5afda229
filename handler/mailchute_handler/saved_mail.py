"""Finds mail in what people have saved: .eml files, mbox files, Maildirs, and folders of these."""

import mmap
import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

# A body's line may start with "From " too, so a separator also needs a time, or nothing, and a header after it.
_SEPARATOR = rb"From (?:[^\n]*\d:\d\d[^\n]*|-? ?\r?)\n(?=[!-9;-~]+:)"
_FIRST = re.compile(rb"(?:\xef\xbb\xbf)?\s*" + _SEPARATOR)
_NEXT = re.compile(rb"\n" + _SEPARATOR)
_ESCAPED_FROM = re.compile(rb"\n>(>*From )")
_RETURN_PATH = re.compile(rb"(?im)^return-path:\s*<?([^<>\s]*)>?[ \t]*\r?$|^\r?$")


def files_in(path: Path) -> Iterator[Path]:
    if not path.is_dir():
        yield path
        return
    is_maildir = (path / "cur").is_dir() or ((path / "new").is_dir() and (path / "tmp").is_dir())
    for child in sorted(path.iterdir()):
        if is_maildir:  # its subfolders start with a dot, `tmp` is unfinished, and its own files are indexes
            is_wanted = child.is_dir() and child.name != "tmp"
        else:
            is_wanted = not child.name.startswith(".") and (child.is_dir() or child.is_file())
        if is_wanted and not (child.is_symlink() and child.is_dir()):
            yield from files_in(child)


def mails_in(file: Path) -> Iterator[bytes]:
    """One for most files, and each in turn for an mbox, which is never in memory whole."""
    if file.suffix.lower() == ".eml" or not file.is_file() or not file.stat().st_size:
        yield file.read_bytes()
        return
    with file.open("rb") as opened, mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ) as content:
        if not (first := _FIRST.match(content)):
            yield content[:]
            return
        later = ((found.start() + 1, found.end()) for found in _NEXT.finditer(content, first.end()))
        for (_, start), (end, _) in pairwise([first.span(), *later, (len(content), 0)]):
            yield _ESCAPED_FROM.sub(rb"\n\1", _without_empty_last_line(content[start:end]))


def return_path(content: bytes) -> str | None:
    """The envelope sender, where the last server wrote it down."""
    found = _RETURN_PATH.search(content, 0, 1 << 16)
    return found[1].decode(errors="replace") if found and found[1] is not None else None


def _without_empty_last_line(content: bytes) -> bytes:
    return content[:-2] if content.endswith(b"\r\n\r\n") else content[:-1] if content.endswith(b"\n\n") else content
