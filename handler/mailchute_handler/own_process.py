"""What the pipe command becomes where no resident handler listens: it accepts the one mail itself.

The imports are inside the `try`, so that a broken installation defers mail as well.
"""

import os
import signal
import sys
from pathlib import Path

from mailchute_handler import pipe


def main() -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # a warning ahead of the status code would hide it from Postfix
    signal.signal(signal.SIGALRM, lambda *_: pipe.exit_with("4.3.0 the services did not answer in time"))
    signal.alarm(pipe.DEADLINE_SECONDS)
    try:
        answer = _accept(pipe.parse_options(sys.argv[1:]), pipe.read_whole_mail())
    except BaseException as error:
        answer = f"4.3.0 {str(error) or repr(error)}"
    pipe.exit_with(answer)


def _accept(options: dict[str, str], content: bytes) -> str:
    from mailchute.logs import configure_logs
    from mailchute.settings import load_settings
    from mailchute.stores import Stores
    from mailchute_handler.accept import accept, piped_envelope, require_mail

    settings = load_settings(Path(options["config"]))
    # Postfix strips the variables of a pod's own role. Without this, boto3 would go on to take the node's.
    os.environ.setdefault("AWS_EC2_METADATA_DISABLED", "true")
    if not settings.names_its_stores:
        raise pipe.Deferral(f"{settings.config_file} names neither the services nor a data_dir")
    configure_logs("error")
    require_mail(content)
    with Stores(settings) as stores:
        return f"2.0.0 {accept(stores, content, piped_envelope(options))}"


if __name__ == "__main__":
    main()
