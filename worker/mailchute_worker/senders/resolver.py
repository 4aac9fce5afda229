"""The one way to DNS: a thread-safe resolver with a bounded cache of answers, denials and failures.

A lookup gives records, or none where DNS says there are none. All else raises `Unavailable`.
"""

import copy
import math
import threading
import time
from collections import OrderedDict
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, Self

from mailchute.errors import Unavailable
from mailchute.settings import Settings

if TYPE_CHECKING:
    import dns.message
    import dns.rdata
    import dns.resolver

RecordType = Literal["A", "AAAA", "MX", "PTR", "TXT"]
_Question = tuple[str, RecordType]

CACHE_BYTES = 8 << 20  # senders choose both the names and the size of the answers
_LONGEST_ANSWER_SECONDS = 3600
_LONGEST_DENIAL_SECONDS = 300  # a supplier who has just published a record should not have to wait
_EDNS_BYTES = 1232  # fits a packet on any path; larger answers come over TCP


@dataclass(frozen=True, slots=True)
class _Answer:
    expires: float
    records: tuple[bytes, ...] = ()
    failure: str = ""

    @property
    def size(self) -> int:
        """Roughly the memory that it takes in the cache, with its question."""
        return 800 + sum(len(record) + 50 for record in self.records)


class _Cache:
    """Forgets the least recently used answers first."""

    def __init__(self) -> None:
        self._answers: OrderedDict[_Question, _Answer] = OrderedDict()
        self._size = 0
        self._lock = threading.Lock()

    def get(self, question: _Question) -> _Answer | None:
        with self._lock:
            answer = self._answers.get(question)
            if answer is None or answer.expires <= time.monotonic():
                return None
            self._answers.move_to_end(question)
            return answer

    def put(self, question: _Question, answer: _Answer) -> None:
        with self._lock:
            former = self._answers.pop(question, None)
            self._answers[question] = answer
            self._size += answer.size - (former.size if former else 0)
            while self._size > CACHE_BYTES:
                self._size -= self._answers.popitem(last=False)[1].size


class Resolver:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._cache = _Cache()
        self._deadline = math.inf

    def cached_only(self) -> Self:
        """A view on the same cache that never touches the network: a miss is a temporary failure."""
        return self.within(-math.inf)

    def within(self, seconds: float) -> Self:
        """A view on the same cache that starts no query once `seconds` have passed."""
        view = copy.copy(self)
        view._deadline = min(self._deadline, time.monotonic() + seconds)
        return view

    def lookup(self, name: str, record_type: RecordType) -> tuple[bytes, ...]:
        """Addresses, host names or joined TXT strings, found through any CNAMEs."""
        question = name.lower().removesuffix("."), record_type
        if not _fits_dns(question[0]):
            return ()
        answer = self._cache.get(question) or self._ask(question)
        if answer.failure:
            raise Unavailable("DNS", answer.failure)
        return answer.records

    def _ask(self, question: _Question) -> _Answer:
        if time.monotonic() >= self._deadline:
            raise Unavailable("DNS", f"no time to look up {question[0]}")
        answer = _query(question, self._settings)
        self._cache.put(question, answer)
        return answer


def _fits_dns(name: str) -> bool:
    return name.isascii() and len(name) <= 253 and all(0 < len(label) < 64 for label in name.split("."))


def _query(question: _Question, settings: Settings) -> _Answer:
    import dns.exception
    import dns.name
    import dns.resolver

    name = dns.name.Name([*question[0].split("."), ""])  # from labels, so that a backslash escapes nothing
    try:
        return _answer_in(_client(settings).resolve(name, question[1], raise_on_no_answer=False).response)
    except dns.resolver.NXDOMAIN as denial:
        return _answer_in(denial.kwargs["responses"][name])
    except (dns.exception.DNSException, OSError, ValueError) as error:  # the last two from a bad resolv.conf
        return _Answer(time.monotonic() + settings.retry_seconds, failure=str(error)[:300] or repr(error))


def _client(settings: Settings) -> "dns.resolver.Resolver":
    """Made for each query, so that a changed resolv.conf takes effect."""
    import dns.nameserver
    import dns.resolver

    client = dns.resolver.Resolver(configure=not settings.dns_servers)
    if settings.dns_servers:
        client.nameservers = [dns.nameserver.Do53Nameserver(*server) for server in settings.dns_servers]
    client.use_edns(0, payload=_EDNS_BYTES)
    client.lifetime = settings.dns_timeout_seconds
    client.timeout = client.lifetime / len(client.nameservers)  # a silent server leaves time for the others
    return client


def _answer_in(response: "dns.message.QueryMessage") -> _Answer:
    found = response.resolve_chaining()
    if found.answer is not None:
        seconds = min(found.minimum_ttl, _LONGEST_ANSWER_SECONDS)
        return _Answer(time.monotonic() + seconds, tuple(_value(record) for record in found.answer))
    # RFC 2308 section 5: a denial that comes without its zone's SOA is not kept.
    seconds = min(found.minimum_ttl, _LONGEST_DENIAL_SECONDS) if response.authority else 0
    return _Answer(time.monotonic() + seconds)


def _value(record: "dns.rdata.Rdata") -> bytes:
    if hasattr(record, "strings"):
        return b"".join(record.strings)
    return record.to_text().split()[-1].encode()  # an MX record's preference means nothing to SPF
