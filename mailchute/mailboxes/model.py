"""A mailbox and its rules. The database keeps it as JSON, and `mailbox export` writes the same."""

import re
from datetime import datetime
from enum import StrEnum
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    AwareDatetime,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    model_validator,
)

from mailchute import clock
from mailchute.file_types import ANY, DEFAULT_TYPES, FILE_TYPES
from mailchute.mailboxes.whitelist import parse_addresses, parse_entries
from mailchute.settings.values import CommaSeparated, url_of
from mailchute.text import one_line
from mailchute.vocabulary import Output

LONGEST_LOCAL_PART = 64  # RFC 5321, section 4.5.3.1.1
_WORD = r"[a-z0-9][a-z0-9._-]{0,63}"
_OTHER_SPELLINGS = {"jpg": "jpeg", "tif": "tiff", "heif": "heic"}


def full_name(name: str) -> str:
    if not re.fullmatch(f"{_WORD}/{_WORD}", name.strip().lower()):
        raise ValueError(f"{name!r} must be ORG/NAME, such as acme/headquarters, in letters, digits, . _ and -")
    return name.strip().lower()


def tag_name(tag: str) -> str:
    if not re.fullmatch(r"[a-z0-9]+([._-][a-z0-9]+)*", tag.lower().removeprefix("+")):
        raise ValueError(f"{tag!r} must be letters and digits, with . _ or - between them")
    return tag.lower().removeprefix("+")


def _file_type(name: str) -> str:
    name = name.lower().removeprefix(".")
    name = _OTHER_SPELLINGS.get(name, name)
    if name not in FILE_TYPES and name != ANY:
        raise ValueError(f"{name!r} is not one of {', '.join(FILE_TYPES)}, {ANY}")
    return name


_Listed = BeforeValidator(lambda value: [value] if isinstance(value, str) else value or ())
Entries = Annotated[tuple[str, ...], _Listed, AfterValidator(parse_entries)]
Size = Annotated[int, Field(gt=0, le=1 << 40)]
Url = Annotated[str, url_of("http", "https")]


class State(StrEnum):
    ACTIVE = "active"
    PAUSED = "paused"  # senders are told to try later
    DISABLED = "disabled"  # senders are told that the address does not exist


class Rules(BaseModel):
    """All that people may change about a mailbox, apart from its name."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    state: State = State.ACTIVE
    owner: Annotated[str, AfterValidator(one_line)] = ""
    output: Output = Output.DOCUMENTS
    tags: Annotated[tuple[Annotated[str, AfterValidator(tag_name)], ...], CommaSeparated, Field(min_length=1)] = (
        "ap-bills",
        "ar-invoices",
    )

    address_whitelist: Entries = ()
    domain_whitelist: Entries = ()
    no_proof: Entries = ()  # whitelist entries that need neither SPF nor DKIM
    forwarders: Entries = ()

    types: Annotated[tuple[Annotated[str, AfterValidator(_file_type)], ...], CommaSeparated, Field(min_length=1)] = (
        DEFAULT_TYPES
    )
    max_file_bytes: Size = 10 << 20
    body_as_document: bool = False

    notify: Annotated[tuple[str, ...], _Listed, AfterValidator(parse_addresses)] = ()
    receipts: bool = False
    event_url: Url | None = None
    event_command: tuple[str, ...] = ()

    target_url: Url | None = None
    target_command: tuple[str, ...] = ()
    trigger: bool = True
    max_emails: Annotated[int, Field(gt=0, le=10_000)] = 100  # a run's ids must fit into one query
    include_attachments: bool = True
    parse_mail: bool = True
    max_payload_bytes: Size = 100_000

    @model_validator(mode="after")
    def _one_target_each(self) -> Self:
        if (self.target_url and self.target_command) or (self.event_url and self.event_command):
            raise ValueError("a target is a URL or a command, not both")
        return self

    @property
    def whitelist(self) -> tuple[str, ...]:
        """Empty where anyone may send."""
        return self.address_whitelist + self.domain_whitelist


class FormerAddress(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    address: str
    accepted_until: AwareDatetime


class FormerFirstTag(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    tag: str
    until: AwareDatetime


class Mailbox(Rules):
    id: str = Field(pattern=r"^[0-9a-f]{32}$")  # fixed for life; document ids derive from it
    name: Annotated[str, AfterValidator(full_name)]
    address: str = Field(pattern=r"^[a-z0-9._-]+@[a-z0-9._-]+$")
    opaque: bool = False
    former_addresses: tuple[FormerAddress, ...] = ()
    former_first_tags: tuple[FormerFirstTag, ...] = ()  # oldest first
    event_secret: str = Field(repr=False)  # Standard Webhooks wants a key for each endpoint
    target_secret: str = Field(repr=False)
    installed_at: datetime = Field(default_factory=clock.now)  # when this database got it, by `create` or `import`

    @model_validator(mode="after")
    def _tags_fit(self) -> Self:
        room = LONGEST_LOCAL_PART - self.address.index("@") - 1
        if too_long := [tag for tag in self.tags if len(tag) > room]:
            raise ValueError(f"the tag {too_long[0]!r} is too long for this address, which has room for {room} letters")
        return self

    @property
    def org(self) -> str:
        return self.name.partition("/")[0]

    def first_tag_at(self, moment: datetime) -> str:
        """What mail without a tag got then. Document ids depend on it, so a rebuild must find the same."""
        return next((former.tag for former in self.former_first_tags if moment < former.until), self.tags[0])

    def address_for(self, tag: str) -> str:
        return self.address.replace("@", f"+{tag}@")

    def as_json(self) -> dict[str, Any]:
        """Without the secrets."""
        own = {"name": self.name, "address": self.address, "org": self.org}
        rest = self.model_dump(
            mode="json", exclude={"event_secret", "target_secret", "installed_at", "former_first_tags"}
        )
        return own | {"tag_addresses": {tag: self.address_for(tag) for tag in self.tags}} | rest
