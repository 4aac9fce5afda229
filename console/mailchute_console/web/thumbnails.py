"""Pictures of PDF pages and of images.

Each is drawn by a process of its own under limits, so a bad file costs only its own picture.
"""

import subprocess
import sys
import threading
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from mailchute.errors import Unavailable
from mailchute.file_types import PDF
from mailchute.records import Part
from mailchute_worker.conversion.confinement import bare_environment

SMALL, LARGE = 480, 1600  # pixels on the longer side
SHOWN_IN_BROWSER = frozenset({PDF, "image/jpeg", "image/png", "image/gif", "image/webp"})
_TYPES = SHOWN_IN_BROWSER | {"image/tiff"}
_PAINTER = str(Path(__file__).with_name("painter.py"))
_SECONDS = 30
_AT_ONCE = 2
_KEPT_BYTES = 32 << 20
_BYTES_OF_AN_ENTRY = 1000


@dataclass(frozen=True, slots=True)
class Picture:
    jpeg: bytes = b""  # empty where the file cannot be drawn
    pages: int = 0


def can_picture(part: Part) -> bool:
    return part.content_type in _TYPES and bool(part.sha256) and not part.locked


class Thumbnails:
    def __init__(self) -> None:
        self._kept: OrderedDict[tuple[object, ...], Picture] = OrderedDict()
        self._lock, self._painters = threading.Lock(), threading.Semaphore(_AT_ONCE)

    def of(self, org: str | None, part: Part, content: Callable[[], bytes], page: int, pixels: int) -> Picture:
        """Kept by organization, so that a quick answer tells nothing of another's files."""
        if not can_picture(part):
            return Picture()
        key = org, part.sha256, page, pixels
        if (picture := self._kept.get(key)) is None:
            picture = self._in_turn(lambda: _painted(content(), part.content_type, page, pixels))
            self._keep(key, picture)
        return picture

    def _in_turn(self, paint: Callable[[], Picture]) -> Picture:
        if not self._painters.acquire(timeout=_SECONDS):
            raise Unavailable("The preview", "too many are being drawn")
        try:
            return paint()
        finally:
            self._painters.release()

    def _keep(self, key: tuple[object, ...], picture: Picture) -> None:
        with self._lock:
            self._kept[key] = picture
            while sum(len(each.jpeg) + _BYTES_OF_AN_ENTRY for each in self._kept.values()) > _KEPT_BYTES:
                self._kept.popitem(last=False)


def _painted(content: bytes, content_type: str, page: int, pixels: int) -> Picture:
    command = [sys.executable, "-P", _PAINTER, content_type, str(page), str(pixels)]
    try:
        painter = subprocess.run(
            command, input=content, capture_output=True, timeout=_SECONDS, env=bare_environment(False), check=True
        )
    except subprocess.CalledProcessError:
        return Picture()
    except subprocess.TimeoutExpired as error:  # a bad file runs out of processor time first, so this is not kept
        raise Unavailable("The preview", "the machine is too busy") from error
    pages, _, jpeg = painter.stdout.partition(b"\n")
    return Picture(jpeg, int(pages))
