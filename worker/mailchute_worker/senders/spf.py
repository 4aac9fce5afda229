"""SPF (RFC 7208) by pyspf, asked through our resolver. A pass that anyone would get counts as neutral."""

import re
from dataclasses import dataclass
from ipaddress import ip_address
from typing import Any

import spf

from mailchute.addresses import ascii_domain, split_address
from mailchute.envelope import Envelope
from mailchute.errors import Unavailable
from mailchute_worker.senders.resolver import RecordType, Resolver

_WIDEST_PREFIX = {"in-addr": 8, "ip6": 16}  # nobody runs a wider network
_LONGEST_RECORD, _LONGEST_TERM = 16384, 320  # pyspf takes quadratic time over a term
_CLIENT_MACRO = re.compile(r"%\{[ip]", re.IGNORECASE)
_REMARKS = {
    "pass": "",
    "none": "{domain} publishes no SPF record.",
    "fail": "The SPF record of {domain} does not allow mail from {client}.",
    "softfail": "The SPF record of {domain} does not allow mail from {client}.",
    "neutral": "The SPF record of {domain} does not vouch for {client}.",
    "temperror": "DNS gave no answer about the SPF record of {domain}.",
    "permerror": "The SPF record of {domain} is broken. {problem}.",
}


@dataclass(frozen=True, slots=True)
class SpfOutcome:
    result: str
    domain: str
    remark: str


def check_spf(envelope: Envelope, resolver: Resolver) -> SpfOutcome:
    # Section 2.4: the name given in HELO stands in for the null sender.
    local, domain = split_address(envelope.sender or f"postmaster@{envelope.client_helo}")
    try:
        domain = ascii_domain(domain)
    except ValueError:
        return SpfOutcome("none", "", "SPF cannot be checked, because the envelope names no sending domain.")
    try:
        client = str(ip_address(envelope.client_address.lower().removeprefix("ipv6:")))
    except ValueError:
        return SpfOutcome("none", domain, "SPF cannot be checked, because the sending server's address is unknown.")
    return _Query(client, local, domain, envelope.client_helo, resolver).outcome()


class _Query(spf.query):  # type: ignore[misc]
    def __init__(self, client: str, local: str, domain: str, helo: str, resolver: Resolver) -> None:
        super().__init__(client, f"postmaster@{domain}", helo)
        # pyspf would split the sender at its first @, which may lie inside a quoted local part.
        self.l = local or "postmaster"
        self.s = f"{self.l}@{domain}"
        self.prob = "It cannot be read"
        self._resolver = resolver
        self._void_terms: set[int] = set()
        self._saw_open_term = self._distrusts_open_terms = False

    def outcome(self) -> SpfOutcome:
        result = self._evaluate()
        if result == "pass" and self._saw_open_term:
            self._distrusts_open_terms = True
            result = self._evaluate()
            if result not in ("pass", "temperror"):
                remark = f"The SPF record of {self.o} lets anyone send, so it proves nothing."
                return SpfOutcome("neutral", self.o, remark)
        return SpfOutcome(
            result, self.o, _REMARKS[result].format(domain=self.o, client=self.c, problem=self.prob.rstrip("."))
        )

    def _evaluate(self) -> str:
        self._void_terms.clear()
        try:
            return str(self.check()[0])
        except Exception:  # pyspf lets built-in errors out on some malformed records
            return "permerror"

    def dns(self, name: str, qtype: RecordType, cnames: object = None, ignore_void: bool = False) -> list[Any]:
        """pyspf's only way to the network. It expects each type of record in a shape of its own."""
        try:
            records = self._resolver.lookup(name, qtype)
        except Unavailable as error:
            raise spf.TempError(error) from error
        if not records and not ignore_void:
            self._count_void_term()
        if qtype == "TXT":
            return [(record,) for record in records]
        values = [record.decode().removesuffix(".") for record in records]
        return [(0, host) for host in values] if qtype == "MX" else values

    def _count_void_term(self) -> None:
        """Section 4.6.4 counts terms, so an `mx` whose hosts all lack IPv6 counts once."""
        self._void_terms.add(self.lookups)
        if len(self._void_terms) > spf.MAX_VOID_LOOKUPS:
            raise spf.PermError("Too many of its names do not exist")

    def dns_spf(self, domain: str) -> str | None:
        record: str | None = super().dns_spf(domain)
        if record and (len(record) > _LONGEST_RECORD or max(map(len, record.split(" "))) > _LONGEST_TERM):
            raise spf.PermError("It is too long")
        return record

    def get_explanation(self, spec: str) -> None:
        """The text behind `exp=` is never shown, so it is not worth a query."""

    def validate_mechanism(self, mech: str) -> tuple[str, str, str, int, str]:
        term, mechanism, target, prefix, result = super().validate_mechanism(mech)
        if result == "pass" and self._matches_anyone(term, mechanism, prefix):
            self._saw_open_term = True
            result = "neutral" if self._distrusts_open_terms else result
        return term, mechanism, target, prefix, result

    def _matches_anyone(self, term: str, mechanism: str, prefix: int) -> bool:
        if mechanism == "exists":
            return not _CLIENT_MACRO.search(term)
        return mechanism == "all" or prefix < _WIDEST_PREFIX[self.v]
