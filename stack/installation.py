"""The mailchute that Postfix's pipe user runs.

Postfix runs no command as root, and another user cannot enter root's home folder. So where root's checkout or Python
lies out of that user's reach, the user gets a copy of the virtual environment.
"""

import getpass
import shutil
import subprocess
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path

from stack.machine import IS_ROOT, StackError

PIPE_USER = "nobody" if IS_ROOT else getpass.getuser()
CHECKOUT = Path(__file__).absolute().parents[1]
PACKAGES = ("mailchute", "handler/mailchute_handler", "worker/mailchute_worker", "console/mailchute_console")
SITE_PACKAGES = Path(sysconfig.get_path("purelib"))
PYTHON_NAME = f"python{sysconfig.get_python_version()}"


@dataclass(frozen=True)
class Installation:
    python: Path = Path(sys.executable)
    mailchute: Path = Path(sysconfig.get_path("scripts"), "mailchute")

    def command(self, *arguments: object) -> list[str]:
        return [str(word) for word in (self.python, self.mailchute, *arguments)]


def installation_for_pipe_user(spare_folder: Path) -> Installation:
    ours = Installation()
    if not IS_ROOT or _pipe_user_can_run(ours.python, "import mailchute.errors, mailchute_handler, click"):
        return ours
    subprocess.run([_public_python(), "-m", "venv", "--without-pip", spare_folder], check=True, umask=0o022)
    _copy_packages(spare_folder / "lib" / PYTHON_NAME / "site-packages")
    script = shutil.copyfile(ours.mailchute, spare_folder / "bin" / "mailchute")
    script.chmod(0o644)
    return Installation(spare_folder / "bin" / "python", script)


def _public_python() -> Path:
    for python in (Path(sys.executable).resolve(), Path("/usr/bin", PYTHON_NAME)):
        if _pipe_user_can_run(python, "import venv"):
            return python
    raise StackError(
        f"The user {PIPE_USER} can run no {PYTHON_NAME}. Remove .venv, and scripts/test makes a usable one."
    )


def _pipe_user_can_run(python: Path, code: str) -> bool:
    try:
        done = subprocess.run(
            [python, "-I", "-c", code], user=PIPE_USER, group="nogroup", extra_groups=[], cwd="/", capture_output=True
        )
    except OSError:
        return False
    return done.returncode == 0


def _copy_packages(target: Path) -> None:
    libraries = [path for path in SITE_PACKAGES.iterdir() if not path.name.startswith("__editable__")]
    # Hard links take a second, but share their modes with the originals.
    can_link = SITE_PACKAGES.stat().st_dev == target.stat().st_dev and SITE_PACKAGES.stat().st_mode & 0o005
    subprocess.run(["cp", "-al" if can_link else "-a", *libraries, target], check=True)
    subprocess.run(["cp", "-rLp", "--remove-destination", *PACKAGES, target], check=True, cwd=CHECKOUT)
    copies = [target / Path(package).name for package in PACKAGES] if can_link else [target]
    subprocess.run(["chmod", "-R", "a+rX", *copies], check=True)
