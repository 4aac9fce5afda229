"""The image's mta role, with its queue and certificate on volumes. It sends nothing outward."""

import json
import smtplib
import ssl
import subprocess

from stack.machine import AS_ROOT, LOOPBACK, reserve_port, url_answers
from stack.smtp import send
from tests.certificates import self_signed
from tests.end_to_end.supplier import SENDER
from tests.image.container import Container


class Mta(Container):
    def __init__(self, variables):
        self.smtp_port = reserve_port()
        private = {
            "MAILCHUTE_SMTP_LISTEN": f"{LOOPBACK}:{self.smtp_port}",
            "POSTCONF_inet_protocols": "ipv4",
            "POSTCONF_default_transport": "discard:outward",
            "POSTCONF_relay_transport": "discard:outward",
            "CERTIFICATE_CHECK_SECONDS": 0.3,
        }
        super().__init__("mta", variables=private | variables)
        self.tls_folder = self.mount("tls", "/etc/postfix/tls")
        subprocess.run([*AS_ROOT, "chown", "0:0", self.mount("queue", "/var/spool/postfix")], check=True)
        self._starts = 0

    def command(self):
        self._starts += 1
        return super().command()

    def is_ready(self):
        # A connection would count towards the rate limit.
        return self.log.count("daemon started") >= self._starts and url_answers(f"{self.url}/live")

    def issue_certificate(self):
        """Gives the new, self-signed certificate and its key, which nothing uses yet."""
        certificate = self.folder / f"{reserve_port()}.crt"
        return certificate, self_signed(certificate)

    def install(self, file, name):
        """Readable only by a user whom the image does not know."""
        subprocess.run([*AS_ROOT, "install", "-m", "0400", "-o", "4242", file, self.tls_folder / name], check=True)

    def install_new_certificate(self, names=("tls.crt", "tls.key")):
        self.certificate, _ = files = self.issue_certificate()
        for file, name in zip(files, names, strict=True):
            self.install(file, name)

    def connect(self, client_address=LOOPBACK):
        return smtplib.SMTP(LOOPBACK, self.smtp_port, "client.example", timeout=30, source_address=(client_address, 0))

    def connect_securely(self, client_address=LOOPBACK):
        """Trusts `self.certificate` alone."""
        smtp = self.connect(client_address)
        smtp.starttls(context=ssl.create_default_context(cafile=self.certificate))
        return smtp

    def offers_its_certificate(self):
        try:
            self.connect_securely().close()
        except OSError:
            return False
        return True

    def send(self, message, recipient):
        with self.connect_securely() as smtp:
            return send(smtp, message, SENDER, recipient)

    def queue(self):
        return [json.loads(line) for line in self.inside("postqueue", "-j").splitlines()]
