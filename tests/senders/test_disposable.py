import pytest
from structlog.testing import capture_logs

from mailchute.errors import BadSetting
from mailchute.settings import Settings
from mailchute_worker.senders import disposable
from mailchute_worker.senders.disposable import DisposableDomains


@pytest.fixture(autouse=True)
def default_file(tmp_path, monkeypatch):
    monkeypatch.setattr(disposable, "DEFAULT_FILE", tmp_path / "default.txt")
    return disposable.DEFAULT_FILE


def listing(file, content):
    file.write_bytes(content)
    return DisposableDomains(Settings(disposable_domains_file=file))


def test_the_packaged_list():
    domains = DisposableDomains(Settings())
    assert all(domain in domains for domain in ("mailinator.com", "a.b.Mailinator.COM."))
    assert not any(domain in domains for domain in ("gmail.com", "mailinator.com.example", "com", "", "[192.0.2.1]"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        "trash.example\nmüll.example",
        "# not vendor.example, honest.example\r\n\r\n  TRASH.Example. # vendor.example\r\nMÜLL.example\r\n",
        "@trash.example\r*.müll.example\r// vendor.example\r; vendor.example",
        '*@trash.example, "xn--mll-hoa.example";\n',
        ".trash.example ; müll.example\n",
        "Reported by vendor.example\nbilling@vendor.example\n*\ntrash.example\t\nmüll.example\xa0\n",
    ],
)
def test_a_file_as_people_save_it(tmp_path, text, encoding):
    domains = listing(tmp_path / "list.txt", text.encode(encoding))
    assert all(name in domains for name in ("trash.example", "a.trash.example", "müll.example", "mailinator.com"))
    assert not any(name in domains for name in ("vendor.example", "honest.example", "notrash.example"))


def test_a_line_that_is_skipped_is_named(tmp_path):
    with capture_logs() as logs:
        listing(tmp_path / "list.txt", b"trash.example\nhttps://junk.example/\n")
    assert [(entry["line"], entry["entry"]) for entry in logs] == [(2, "https://junk.example/")]


def test_an_empty_file_lists_nothing(tmp_path):
    assert "vendor.example" not in listing(tmp_path / "list.txt", b"")


@pytest.mark.parametrize("name", ["missing.txt", "."])
def test_a_named_file_must_be_readable(tmp_path, name):
    with pytest.raises(BadSetting, match="MAILCHUTE_DISPOSABLE_DOMAINS_FILE"):
        DisposableDomains(Settings(disposable_domains_file=tmp_path / name))


def test_the_default_file_may_come_and_go(default_file):
    domains = DisposableDomains(Settings())
    default_file.write_text("trash.example")
    assert "trash.example" in domains
    default_file.unlink()
    assert "trash.example" not in domains


def test_a_swapped_link_is_followed_and_a_lost_file_keeps_its_list(tmp_path):
    link = tmp_path / "list.txt"
    link.symlink_to("old")
    domains = listing(link, b"old.example")
    (tmp_path / "new").write_text("new.example")
    link.unlink()
    assert "old.example" in domains
    link.symlink_to("new")
    assert ("old.example" in domains, "new.example" in domains) == (False, True)
