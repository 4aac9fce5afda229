"""Times SPF and DKIM on a forwarded 2 MB mail, with DNS answers cached as they are for a regular supplier."""

import random
import statistics
import timeit
from email.message import EmailMessage
from email.policy import SMTP

from mailchute.envelope import Envelope
from mailchute.settings import Settings
from mailchute_worker.senders.proof import prove
from mailchute_worker.senders.resolver import Resolver
from tests.dns_server import DnsServer
from tests.signing import Signer

AUTHOR = "billing@vendor.example"
FORWARDED = Envelope("ap@customer.example", "invoices@mailchute.test", "192.0.2.1", "mx.customer.example")


def run() -> dict[str, float]:
    with DnsServer() as dns_server:
        dns_server.set("customer.example", "TXT", "v=spf1 ip4:192.0.2.1 -all")
        signer = Signer("vendor.example").publish(dns_server)
        resolver = Resolver(Settings.model_validate({"dns_servers": dns_server.address}))
        raw = _mail(2_000_000)
        return {
            f"sender_checks_2mb_{form}_ms": _milliseconds(signer.sign(raw, canonical=f"{form}/{form}"), resolver)
            for form in ("relaxed", "simple")
        }


def _mail(size: int) -> bytes:
    mail = EmailMessage(SMTP)
    mail["From"], mail["To"], mail["Subject"] = AUTHOR, FORWARDED.sender, "Invoice 1042"
    mail.set_content("The invoice is attached.")
    scan = random.Random(0).randbytes(size * 57 // 78)  # base64 makes a line of 78 bytes from 57
    mail.add_attachment(scan, maintype="application", subtype="pdf", filename="invoice.pdf")
    return mail.as_bytes()


def _milliseconds(signed: bytes, resolver: Resolver) -> float:
    def check() -> None:
        proof = prove(signed, FORWARDED, AUTHOR, resolver)
        if not proof.dkim_domains:
            raise RuntimeError(f"The signature did not verify: {proof}")

    check()
    return 1000 * statistics.median(timeit.repeat(check, number=1, repeat=21))
