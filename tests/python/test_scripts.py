"""What the scripts share, with stand-ins for Debian's package tools."""

import os
import subprocess
from pathlib import Path

COMMON = Path(__file__).parents[2] / "scripts" / "common.sh"

# Like the real one, this apt-get fails while another is running.
STAND_INS = {
    "sudo": 'exec "$@"',
    "dpkg-query": "[ -e installed ] && echo installed",
    "apt-get": "mkdir busy || exit 100; sleep 0.2; [ $1 = update ] || echo $4 >>installed; rmdir busy",
}


def test_scripts_that_run_side_by_side_install_a_package_once(tmp_path):
    for name, body in STAND_INS.items():
        (tmp_path / name).write_text(f'#!/bin/sh\ncd "$(dirname "$0")"\n{body}\n')
        (tmp_path / name).chmod(0o755)
    environment = {**os.environ, "PATH": f"{tmp_path}:{os.environ['PATH']}", "XDG_CACHE_HOME": str(tmp_path)}
    command = ["bash", "-c", 'source "$0"; need_packages qemu-user', COMMON]

    scripts = [subprocess.Popen(command, env=environment) for _ in range(2)]

    assert [script.wait() for script in scripts] == [0, 0]
    assert (tmp_path / "installed").read_text() == "qemu-user\n"
