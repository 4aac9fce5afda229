"""Self-signed certificates for the tests' own servers."""

import ssl
import subprocess

from stack.machine import LOOPBACK


def self_signed(certificate, name=f"IP:{LOOPBACK}"):
    """Writes the certificate, and gives the path of the key beside it."""
    key = certificate.with_suffix(".key")
    request = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=mx.example"
    options = "-addext", f"subjectAltName={name}", "-keyout", key, "-out", certificate
    subprocess.run([*request.split(), *options], check=True, capture_output=True)
    return key


def serving_tls(certificate, name=f"IP:{LOOPBACK}"):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, self_signed(certificate, name))
    return context
