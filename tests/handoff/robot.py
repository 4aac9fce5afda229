"""A robot on Robocorp's own client. It writes what it saw to the file that is its argument."""

import hashlib
import json
import sys
import tempfile
from pathlib import Path

from robocorp import workitems

seen = []
for item in workitems.inputs:
    with tempfile.TemporaryDirectory() as folder:
        files = {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in item.get_files("*", Path(folder))}
    email = item.email(ignore_errors=True)
    fields = {name: getattr(email, name) for name in ("subject", "text", "html", "errors")}
    seen.append(fields | {"from": email.from_.address, "date": email.date.isoformat(), "files": files})
    workitems.outputs.create({"subject": email.subject})
Path(sys.argv[1]).write_text(json.dumps(seen))
