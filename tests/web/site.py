"""The web inbox inside the test's process, and files and mail to show in it."""

import io
import secrets
from email.message import EmailMessage
from email.policy import SMTP

from fastapi.testclient import TestClient
from PIL import Image

from mailchute.access.credentials import create_link, create_token
from mailchute.access.model import Role
from mailchute_console.web.app import create_app

ORIGIN = "http://testserver"


class Site:
    def __init__(self, system):
        self.system = system
        self.app = create_app(system.stores)

    def stranger(self, **headers):
        return TestClient(self.app, headers=headers)

    def program(self, org=None, read_only=False):
        token = create_token(self.system.stores.database, "erp", org, read_only=read_only, by="test")
        return self.stranger(Authorization=f"Bearer {token.secret}")

    def link(self, role="admin", org=None, name="Payables", **how):
        return f"/sign-in/{create_link(self.system.stores.database, name, org, Role(role), by='test', **how).secret}"

    def person(self, role="admin", org=None, name="Payables"):
        client = self.stranger(Origin=ORIGIN)
        assert client.post(self.link(role, org, name), follow_redirects=False).status_code == 303
        return client


def picture(form="PNG", size=(600, 800), mode="RGB", **how):
    file = io.BytesIO()
    Image.new(mode, size, "white").save(file, form, **how)
    return file.getvalue()


def mail_with(subject, files=(), html=None, sender="Vendor Billing <billing@vendor.example>", logo=None):
    message = EmailMessage(SMTP)
    message["From"], message["Subject"], message["Message-ID"] = sender, subject, f"<{secrets.token_hex(8)}@x.example>"
    message.set_content(f"About {subject}")
    if html:
        message.add_alternative(html, subtype="html")
    if logo:
        message.get_payload()[1].add_related(logo, "image", "png", cid="<logo@x.example>")
    for name, content in dict(files).items():
        message.add_attachment(content, "application", "octet-stream", filename=name)
    return message.as_bytes()
