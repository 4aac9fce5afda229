"""One copy, judged and ready to be recorded."""

from dataclasses import dataclass, field

from mailchute.records import Mail, Part
from mailchute_worker.processing.known import Known
from mailchute_worker.senders.proof import Proof


@dataclass(frozen=True, slots=True)
class Case:
    known: Known
    mail: Mail | None = None  # None where the record stays as it is, and only the copy is added
    parts: list[Part] = field(default_factory=list)
    body: str = ""
    content: dict[str, bytes] = field(default_factory=dict)  # of its files, by SHA-256
    proof: Proof | None = None
    is_admitted: bool = True  # False for a mail that failed before its whitelist could be applied
    waits_for_dns: bool = False  # then nothing is recorded

    @property
    def mail_id(self) -> str:
        return self.known.copy.mail_id

    @property
    def wanted_documents(self) -> dict[str, Part]:
        """The first part for each document that this mail was not linked to before."""
        linked = {part.document_id for part in self.known.parts}
        wanted = [part for part in self.parts if part.document_id and part.document_id not in linked]
        return {str(part.document_id): part for part in reversed(wanted)}
