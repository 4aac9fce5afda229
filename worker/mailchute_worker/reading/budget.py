"""The limits of one mail, shared by every wrapper in it. A request that is refused spends nothing."""

from mailchute.settings import Settings
from mailchute.text import byte_size
from mailchute.vocabulary import Reason, Why

_RICH_TEXT_BYTES, _RICH_TEXT_MARKS = 2 << 20, 150_000  # it is read far more slowly than any other wrapper


class LimitExceeded(Exception):
    def __init__(self, cause: str, setting: str) -> None:
        self.why = Why(Reason.LIMIT_EXCEEDED, f"{cause}. Raise MAILCHUTE_{setting}, then run `mailchute replay ID`.")
        super().__init__(self.why.detail)


class RichTextTooLong(Exception):
    why = Why(
        Reason.LIMIT_EXCEEDED,
        f"The mail's rich text has more than {byte_size(_RICH_TEXT_BYTES)} or {_RICH_TEXT_MARKS:,} formatting marks. "
        "Ask the sender for it as HTML or a file.",
    )


class Budget:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._parts = settings.max_parts
        self._bytes = settings.max_unpacked_bytes
        # Folders, Outlook properties and the like are no parts, yet each takes time to read.
        self._records = 20 * settings.max_parts + 10_000
        self._rich_text, self._marks = _RICH_TEXT_BYTES, _RICH_TEXT_MARKS

    def check_mail_size(self, size: int) -> None:
        if size > (limit := self._settings.max_mail_bytes):
            raise LimitExceeded(f"The mail is larger than {byte_size(limit)}", "MAX_MAIL_BYTES")

    def check_mime(self, entities: int, depth: int) -> None:
        """Stops a flood early. The exact count of parts is known only once the tree has been read."""
        if depth > (limit := self._settings.max_mime_depth):
            raise LimitExceeded(f"MIME parts are nested more than {limit:,} deep", "MAX_MIME_DEPTH")
        if entities > 2 * self._settings.max_parts + limit:
            raise self._too_many_parts()
        self.spend_records(1)

    def check_wrapper_depth(self, depth: int) -> None:
        if depth > (limit := self._settings.max_wrapper_depth):
            raise LimitExceeded(f"Wrappers are nested more than {limit:,} deep", "MAX_WRAPPER_DEPTH")

    def check_parts(self, count: int) -> None:
        if count > self._parts:
            raise self._too_many_parts()

    def spend_parts(self, count: int) -> None:
        self.check_parts(count)
        self._parts -= count

    def spend_records(self, count: int) -> None:
        if count > self._records:
            raise self._too_many_parts()
        self._records -= count

    @property
    def bytes_left(self) -> int:
        return self._bytes

    def spend_bytes(self, size: int) -> None:
        if size > self._bytes:
            raise self.too_much_to_unpack()
        self._bytes -= size

    def spend_rich_text(self, size: int) -> None:
        if size > self._rich_text:
            raise RichTextTooLong
        self._rich_text -= size

    def spend_marks(self, count: int) -> None:
        if count > self._marks:
            raise RichTextTooLong
        self._marks -= count

    def too_much_to_unpack(self) -> LimitExceeded:
        limit = byte_size(self._settings.max_unpacked_bytes)
        return LimitExceeded(f"The mail would unpack to more than {limit}", "MAX_UNPACKED_BYTES")

    def _too_many_parts(self) -> LimitExceeded:
        return LimitExceeded(f"The mail has more than {self._settings.max_parts:,} parts", "MAX_PARTS")
