"""What a mail or another wrapper holds, before anything in it is judged."""

from dataclasses import dataclass, field

from mailchute.vocabulary import Why


@dataclass(frozen=True, slots=True)
class Body:
    """A piece of a mail's text or HTML, left undecoded until someone wants it."""

    content: bytes
    charset: str = ""


@dataclass(slots=True)
class Attachment:
    name: str  # as the sender wrote it, which may be empty or a path
    content: bytes | None
    declared_type: str = ""
    declared_size: int = 0  # for a file whose bytes cannot be had
    content_id: str = ""
    location: str = ""  # the address by which HTML may show it (RFC 2557)
    inline: bool = False
    referenced: bool = False  # the HTML is known to show it
    unterminated: bool = False  # the mail ends inside it
    is_body: bool = False  # stands for a body that could not be read
    refusal: Why | None = None  # its wrapper could not give it up whole
    embedded: "Contents | None" = None  # a mail inside an Outlook file, which has no bytes of its own


@dataclass(slots=True)
class Contents:
    attachments: list[Attachment] = field(default_factory=list)
    text: list[Body] = field(default_factory=list)
    html: list[Body] = field(default_factory=list)
    damaged: bool = False  # what is listed is whole, but there was more

    @property
    def part_count(self) -> int:
        """One text and one HTML body are the mail itself. Further pieces count, or they would be without limit."""
        return len(self.attachments) + len(self.text[1:]) + len(self.html[1:])


def is_written(pieces: list[Body]) -> bool:
    return any(piece.content.strip() for piece in pieces)
