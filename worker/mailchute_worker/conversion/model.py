"""What a conversion gives, and the words that the worker and its converter processes share."""

from dataclasses import dataclass
from typing import Literal, TypedDict

from mailchute.errors import BadInput
from mailchute.text import byte_size

MAX_OUTPUT_BYTES = 32 << 20
Reader = Literal["tabular", "docling", "models"]
Rows = list[dict[str, str]]


@dataclass(frozen=True)
class Conversion:
    """Exactly one of `markdown`, `rows` and `error` is set. The engine is `docling`, `tabular` or `none`."""

    engine: str
    markdown: str | None = None
    rows: Rows | None = None
    error: str | None = None


class Answer(TypedDict, total=False):
    """A converter process's reply. It travels as JSON, so that a parser gone wrong can send only data."""

    markdown: str
    rows: Rows
    error: str
    has_scans: bool
    out_of_memory: bool


class OutputTooBig(BadInput):
    def __init__(self) -> None:
        limit = byte_size(MAX_OUTPUT_BYTES)
        super().__init__(f"The converted file would be larger than {limit}. Ask the sender to split it.")
