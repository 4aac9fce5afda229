"""Installed away from the checkout, mailchute does its main job and writes Postfix's files.

The new environment borrows this one's libraries, so nothing is downloaded.
"""

import json
import shutil
import subprocess
import sys

import pytest

from stack.installation import CHECKOUT, PYTHON_NAME, SITE_PACKAGES
from stack.whole import clean_environment
from tests.end_to_end.supplier import invoice, pdf, sha256

OFFLINE = ("--quiet", "--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir")


def run(*command, cwd, **variables):
    done = subprocess.run(command, cwd=cwd, env=clean_environment() | variables, capture_output=True, timeout=120)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The checkout as it is now, committed, less what git ignores."""
    copy = tmp_path_factory.mktemp("repository")
    run("git", "init", "--quiet", cwd=copy)
    run("git", f"--git-dir={copy}/.git", f"--work-tree={CHECKOUT}", "add", "--all", cwd=CHECKOUT)
    author = ("-c", "user.name=Test", "-c", "user.email=test@mailchute.test", "-c", "commit.gpgsign=false")
    run("git", *author, "commit", "--quiet", "--no-verify", "--message=Snapshot", cwd=copy)
    return copy


def wheel(repository, folder):
    run("git", "clone", "--quiet", repository, "source", cwd=folder)
    run(sys.executable, "-m", "pip", "wheel", *OFFLINE, "./source", cwd=folder)
    shutil.rmtree(folder / "source")
    return next(folder.glob("mailchute-*.whl"))


def git_url(repository, _):
    return f"git+{repository.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_installed_mailchute_works(source, repository, tmp_path):
    venv = tmp_path / "venv"
    run(sys.executable, "-m", "venv", "--without-pip", venv, cwd=tmp_path)
    site_packages = venv / "lib" / PYTHON_NAME / "site-packages"
    # The .pth files of a folder that is named this way are not read, so the checkout stays out of sight.
    (site_packages / "libraries.pth").write_text(f"{SITE_PACKAGES}\n")
    install = (venv / "bin/python", "-m", "pip", "install", "--ignore-installed", *OFFLINE)
    run(*install, source(repository, tmp_path), cwd=tmp_path)
    (tmp_path / "config.toml").write_text(f'data_dir = "{tmp_path}/data"\n')

    def mailchute(*arguments):
        return run(venv / "bin/mailchute", "--config", "config.toml", *arguments, cwd=tmp_path)

    file = pdf()
    (tmp_path / "invoice.eml").write_bytes(invoice("Invoice 1", file))
    address = json.loads(mailchute("mailbox", "create", "acme/invoices", "--json"))["address"]
    mailchute("import", "invoice.eml", "--to", address)
    assert json.loads(mailchute("documents", "list", "--json"))["sha256"] == sha256(file)

    mailchute("postfix", "config", "etc")
    assert names_in(tmp_path / "etc") == names_in(CHECKOUT / "postfix")
    pipe = site_packages / "mailchute_handler" / "pipe_script.py"
    assert f"argv={venv}/bin/python -I -S {pipe} " in (tmp_path / "etc/master.cf").read_text()
    assert pipe.is_file()
    assert (venv / "bin/mailchute-pipe").is_file()


def names_in(folder):
    return {path.name for path in folder.iterdir()}
