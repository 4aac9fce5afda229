"""What the tests of sender proof share: a small mail, and a way to have it proved."""

from mailchute.envelope import Envelope
from mailchute.settings import Settings
from mailchute_worker.senders.proof import prove
from mailchute_worker.senders.resolver import Resolver

AUTHOR = "billing@vendor.example"
CLIENT = "192.0.2.1"
MAIL = (
    b"From: Vendor <billing@vendor.example>\r\n"
    b"To: invoices@mailchute.test\r\n"
    b"Subject: Invoice\r\n 1042\r\n"
    b"Content-Type: text/plain\r\n"
    b"\r\n"
    b"Please pay  100 EUR. \r\n"
)


def resolver_for(server, **settings):
    return Resolver(Settings(**{"dns_servers": server.address, "dns_timeout_seconds": 2, **settings}))


def proof_of(server, raw=MAIL, *, sender=AUTHOR, author=AUTHOR, client=CLIENT, resolver=None, **envelope):
    arrival = Envelope(sender, "invoices@mailchute.test", client, **envelope)
    return prove(raw, arrival, author, resolver or resolver_for(server))
