"""A supplier, a forwarder and a forger, each with a server and an SPF record of their own."""

from mailchute_worker.processing import Cause, Occasion
from tests.end_to_end.supplier import invoice, pdf
from tests.signing import Signer

VENDOR_IP, FORWARDER_IP, FORGER_IP = "127.0.1.1", "127.0.1.2", "127.0.1.3"
SRS = "SRS0=a1b2=TT=vendor.example=billing@forwarder.example"
FORGER = "x@forger.example"


def publish(dns):
    """Gives the supplier's signer."""
    servers = {"vendor": VENDOR_IP, "forwarder": FORWARDER_IP, "forger": FORGER_IP, "evilvendor": FORGER_IP}
    for name, address in servers.items():
        dns.set(f"{name}.example", "TXT", f"v=spf1 ip4:{address} -all")
    return Signer("vendor.example").publish(dns)


def bill(subject="Invoice", **headers):
    return invoice(subject, pdf(100), **headers)


def fate(mail):
    """What let the mail in, or the reason why it was not."""
    return mail.verified_by or "no proof" if mail.status == "processed" else mail.reason


def replay(system, mail):
    """With nothing left in the resolver's cache."""
    system.configure()
    return system.processor.process(system.stores.raw.get(mail.raw_key), Occasion(Cause.REPLAY)).mail
