"""Reads a copy, checks its sender and gives the verdicts. It asks DNS, and writes nothing."""

from dataclasses import replace

from mailchute import clock
from mailchute.mailboxes.model import Rules
from mailchute.records import Mail
from mailchute.settings import Settings
from mailchute.stores.raw import Copy
from mailchute.vocabulary import Reason, Status, Why
from mailchute_worker.processing.case import Case
from mailchute_worker.processing.known import Known
from mailchute_worker.processing.mail_verdict import judge_mail, verdict_of_discard
from mailchute_worker.processing.occasion import Cause, Dns, Occasion
from mailchute_worker.processing.part_verdicts import file_rules, judge_parts
from mailchute_worker.reading import Headers, Reading, read_mail
from mailchute_worker.senders.admission import Admission, Gate
from mailchute_worker.senders.proof import Proof, prove
from mailchute_worker.senders.resolver import Resolver

_TRACE_HEADERS = 16384  # room for what Postfix adds to a mail that it took right at the limit


class Judge:
    def __init__(self, settings: Settings) -> None:
        self.gate, self.resolver = Gate(settings), Resolver(settings)
        self._limits = settings
        self._roomier = settings.model_copy(update={"max_mail_bytes": settings.max_mail_bytes + _TRACE_HEADERS})

    def hear(self, known: Known, occasion: Occasion) -> Case:
        if known.is_erased or _is_settled(known, occasion.cause):
            return Case(known)
        if known.mail and known.discard:  # without reading it, which may be the very thing that fails
            return Case(known, verdict_of_discard(known.mail, known.discard), known.parts)
        if occasion.gave_up:
            return _given_up(known, occasion)
        reading = self.read(known.copy, known.mailbox)
        if (admission := self._admit(known, occasion, reading.headers)) is None:
            return Case(known, waits_for_dns=True)
        return _judged(known, occasion, reading, admission)

    def read(self, copy: Copy, rules: Rules | None) -> Reading:
        limits = self._limits if copy.envelope.vouched else self._roomier
        return read_mail(copy.content, limits, file_rules(rules or Rules()))

    def _admit(self, known: Known, occasion: Occasion, headers: Headers) -> Admission | None:
        """None where that has to wait for DNS."""
        copy, only_cached = known.copy, occasion.dns is Dns.CACHED or occasion.cause is Cause.DECISION
        if known.mailbox is None:
            return Admission()

        def ask_dns() -> Proof:
            resolver = self.resolver.cached_only() if only_cached else self.resolver
            return prove(copy.content, copy.envelope, headers.author, resolver)

        admission = self.gate.admit(known.mailbox, copy.envelope, headers.author, known.proof, ask_dns)
        if admission.verified_by or not (admission.proof and admission.proof.incomplete):
            return admission
        is_outage = admission.hold and admission.hold.reason is Reason.DNS_UNAVAILABLE
        if occasion.dns is Dns.CACHED or (occasion.dns is Dns.ASK and is_outage):
            return None
        return replace(admission, proof=known.proof) if only_cached else admission


def _is_settled(known: Known, cause: Cause) -> bool:
    if known.mail and known.discard:
        return known.mail.status is Status.DISCARDED
    if known.mail and known.is_processed:
        return cause is Cause.ARRIVAL or known.copy.key != known.mail.raw_key
    return False


def _given_up(known: Known, occasion: Occasion) -> Case:
    detail = f"Every attempt at this mail failed: {occasion.gave_up}. It is kept; replay it after a fix."
    case = _judged(known, occasion, Reading(Headers(), failure=Why(Reason.UNREADABLE, detail)), Admission())
    return replace(case, is_admitted=bool(known.release or (known.mailbox and not known.mailbox.whitelist)))


def _judged(known: Known, occasion: Occasion, reading: Reading, admission: Admission) -> Case:
    mail, before, by_todays_rules = judge_mail(known, reading, admission), known.mail, True
    if before and known.is_processed:
        by_todays_rules = occasion.cause is Cause.REPLAY and mail.status is Status.PROCESSED
        mail = replace(before, revision=mail.revision, judged_at=clock.now())
    elif before and before.raw_key != mail.raw_key and not _is_better(mail, before):
        return Case(known, proof=admission.proof)
    parts = judge_parts(known, mail, reading.files, by_todays_rules=by_todays_rules)
    content = {file.sha256: file.content for file in reading.files if file.content is not None}
    return Case(known, mail, parts, reading.text.strip(), content, admission.proof)


def _is_better(mail: Mail, before: Mail) -> bool:
    """Whether a further copy takes the place of the one that is held."""
    return mail.status is Status.PROCESSED or bool(mail.verified_by and not before.verified_by)
