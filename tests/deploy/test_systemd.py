import subprocess
import sys


def test_systemd_finds_no_fault_in_the_units(deploy, program, tmp_path):
    for unit in (deploy / "systemd").glob("*.service"):
        (tmp_path / unit.name).write_text(unit.read_text().replace("/opt/mailchute", sys.prefix))
    units = list(tmp_path.iterdir())
    done = subprocess.run([program("systemd-analyze"), "verify", *units], capture_output=True, text=True, timeout=60)
    assert len(units) == 3
    assert done.returncode == 0, done.stderr
    assert "mailchute" not in done.stderr  # an unknown key is only a warning
