"""The one way from a stored copy to its records. It is safe to repeat, and for any number of workers at once."""

from contextlib import suppress
from dataclasses import replace

from mailchute import clock
from mailchute.logs import log
from mailchute.mailboxes.model import Rules
from mailchute.notes import Action, Note
from mailchute.records import Mail, document_key
from mailchute.stores import Stores
from mailchute.stores.raw import Copy
from mailchute.tasks import add_tasks
from mailchute.vocabulary import Reason, Status, Why
from mailchute_worker.processing.announcing import follow_ups
from mailchute_worker.processing.known import Known, recall
from mailchute_worker.processing.mail_verdict import judge_mail, verdict_of_discard
from mailchute_worker.processing.occasion import Cause, Dns, Occasion, Outcome
from mailchute_worker.processing.part_verdicts import file_rules, judge_parts
from mailchute_worker.processing.recording import Judgement, Overtaken, apply_voids, record, record_copy, record_notes
from mailchute_worker.reading import Headers, Reading, read_mail
from mailchute_worker.senders.admission import Admission, Gate
from mailchute_worker.senders.proof import Proof, prove
from mailchute_worker.senders.resolver import Resolver

_TRACE_HEADERS = 16384  # room for what Postfix adds to a mail that it took right at the limit


class DnsPending(Exception):
    """The sender's proof needs an answer that DNS has not given. Nothing was recorded."""


class Processor:
    def __init__(self, stores: Stores) -> None:
        self.stores = stores
        self.gate = Gate(stores.settings)
        self.resolver = Resolver(stores.settings)
        self._limits = stores.settings.model_copy(
            update={"max_mail_bytes": stores.settings.max_mail_bytes + _TRACE_HEADERS}
        )

    def process(self, copy: Copy, occasion: Occasion) -> Outcome:
        while True:
            with suppress(Overtaken):
                return self._process(recall(self.stores, copy, occasion.cause), occasion)

    def read(self, copy: Copy, rules: Rules | None) -> Reading:
        """The one reader, as a mailbox with these rules uses it."""
        limits = self.stores.settings if copy.envelope.vouched else self._limits
        return read_mail(copy.content, limits, file_rules(rules or Rules()))

    def _process(self, known: Known, occasion: Occasion) -> Outcome:
        if known.is_erased:
            return Outcome(None, None)
        if known.mail and _is_settled(known, occasion.cause):
            return self._commit(known, occasion, None, Admission())
        if known.mail and known.discard:  # without reading it, which may be the very thing that fails
            discarded = verdict_of_discard(known.mail, known.discard)
            return self._commit(known, occasion, Judgement(discarded, known.parts, ""), Admission())
        reading = self._read(known, occasion)
        admission = self._admit(known, occasion, reading.headers)
        judgement = _judge(known, occasion, reading, admission)
        if not occasion.dry_run:
            self._store_proof(known, admission.proof)
            self._store_documents(known, judgement, reading)
        return self._commit(known, occasion, judgement, admission)

    def _read(self, known: Known, occasion: Occasion) -> Reading:
        if occasion.gave_up:
            detail = f"Every attempt at this mail failed: {occasion.gave_up}. It is kept; replay it after a fix."
            return Reading(Headers(), failure=Why(Reason.UNREADABLE, detail))
        return self.read(known.copy, known.mailbox)

    def _admit(self, known: Known, occasion: Occasion, headers: Headers) -> Admission:
        copy, mailbox = known.copy, known.mailbox
        if mailbox is None or occasion.gave_up:
            return Admission()
        only_cached = occasion.dns is Dns.CACHED or occasion.cause is Cause.DECISION
        resolver = self.resolver.cached_only() if only_cached else self.resolver

        def ask_dns() -> Proof:
            return prove(copy.content, copy.envelope, headers.author, resolver)

        admission = self.gate.admit(mailbox, copy.envelope, headers.author, known.proof, ask_dns)
        if admission.verified_by or not (admission.proof and admission.proof.incomplete):
            return admission
        is_outage = admission.hold and admission.hold.reason is Reason.DNS_UNAVAILABLE
        if occasion.dns is Dns.CACHED or (occasion.dns is Dns.ASK and is_outage):
            raise DnsPending("DNS gave no answer")
        return replace(admission, proof=known.proof) if only_cached else admission

    def _store_proof(self, known: Known, proof: Proof | None) -> None:
        if proof and proof != known.proof and (proof.spf == "pass" or proof.dkim_domains):
            data = {"key": known.copy.key, "proof": proof.to_json()}
            self.stores.raw.add_note(Note(known.copy.mail_id, Action.PROVED, "dns", data))

    def _store_documents(self, known: Known, judgement: Judgement | None, reading: Reading) -> None:
        """Before the commit, so that no record points at nothing."""
        if judgement and known.mailbox:
            content = {file.sha256: file.content for file in reading.files if file.content is not None}
            for document_id, part in judgement.wanted_documents(known).items():
                key = document_key(known.mailbox.org, known.mailbox.id, document_id)
                self.stores.documents.put(key, content[part.sha256])

    def _commit(self, known: Known, occasion: Occasion, judgement: Judgement | None, admission: Admission) -> Outcome:
        with self.stores.database.write() as connection:
            unchanged = Outcome(known.mail, known.mail), known.parts
            outcome, parts = record(connection, known, judgement) if judgement else unchanged
            record_copy(connection, known, admission.proof)
            record_notes(connection, known.notes + _change_of_verdict(occasion, outcome))
            voided = apply_voids(connection, known)
            is_admitted = not (occasion.gave_up and known.mailbox and known.mailbox.whitelist and not known.release)
            add_tasks(connection, follow_ups(known, occasion.cause, outcome, parts, voided, is_admitted=is_admitted))
            if occasion.dry_run:
                connection.rollback()
        if outcome.mail and outcome.changed and not occasion.dry_run:
            _log(known.copy, outcome.mail, len(outcome.new_documents))
        return outcome


def _is_settled(known: Known, cause: Cause) -> bool:
    """Then there is only a further copy to record."""
    if known.mail and known.is_processed:
        return cause is Cause.ARRIVAL or known.copy.key != known.mail.raw_key
    return bool(known.discard and known.mail and known.mail.status is Status.DISCARDED)


def _judge(known: Known, occasion: Occasion, reading: Reading, admission: Admission) -> Judgement | None:
    """None where this copy changes nothing, because the one on record is at least as good."""
    mail, before, by_todays_rules = judge_mail(known, reading, admission), known.mail, True
    if before and known.is_processed:
        by_todays_rules = occasion.cause is Cause.REPLAY and mail.status is Status.PROCESSED
        mail = replace(before, revision=mail.revision, judged_at=clock.now())
    elif before and before.raw_key != mail.raw_key and not _is_better(mail, before):
        return None
    return Judgement(
        mail, judge_parts(known, mail, reading.files, by_todays_rules=by_todays_rules), reading.text.strip()
    )


def _is_better(mail: Mail, before: Mail) -> bool:
    return mail.status is Status.PROCESSED or bool(mail.verified_by and not before.verified_by)


def _change_of_verdict(occasion: Occasion, outcome: Outcome) -> list[Note]:
    if not (outcome.before and outcome.mail and outcome.changed) or occasion.cause is Cause.DECISION:
        return []
    data = {"from": outcome.before.status, "to": outcome.mail.status, "documents": len(outcome.new_documents)}
    return [Note(outcome.mail.id, Action.JUDGED_AGAIN, occasion.actor, data)]


def _log(copy: Copy, mail: Mail, documents: int) -> None:
    ids = {"mail_id": mail.id, "queue_id": copy.envelope.queue_id, "mailbox": mail.mailbox}
    log.info(str(mail.status), **ids, reason=mail.reason and str(mail.reason), documents=documents)
