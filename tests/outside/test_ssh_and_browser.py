"""What needs other programs: a real sshd on loopback, headless Chromium and Graphviz."""

import getpass
import json
import os
import shutil
import socket
import subprocess
import time

import onnx
import pytest
from commands import BRIEFLY, DIGITS, edgewise, edgewise_json

MARKUP = '<img src=x onerror="document.title=1">"];x->y;//\\'


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


@pytest.fixture
def board(tmp_path):
    """Starts a server whose logins live in a folder of their own. Gives the environment in which ssh knows it."""
    for key in ("host", "user"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / key], check=True)
    port = free_port()
    (tmp_path / "home").mkdir()
    (tmp_path / "sshd_config").write_text(f"""ListenAddress 127.0.0.1:{port}
        HostKey {tmp_path}/host
        AuthorizedKeysFile {tmp_path}/user.pub
        StrictModes no
        PidFile none
        ForceCommand HOME={tmp_path}/home; echo A login banner; eval "$SSH_ORIGINAL_COMMAND"
        """)
    (tmp_path / "ssh_config").write_text(f"""Host board
        Port {port}
        Host *
        HostName 127.0.0.1
        User {getpass.getuser()}
        IdentityFile {tmp_path}/user
        UserKnownHostsFile {tmp_path}/known_hosts
        StrictHostKeyChecking accept-new
        BatchMode yes
        """)
    (tmp_path / "ssh").write_text(f'#!/bin/sh\nexec {shutil.which("ssh")} -F {tmp_path}/ssh_config "$@"\n')
    (tmp_path / "ssh").chmod(0o755)
    log = tmp_path / "log"
    log.touch()
    with subprocess.Popen(["/usr/sbin/sshd", "-D", "-f", tmp_path / "sshd_config", "-E", log]) as server:
        while "listening" not in log.read_text():
            assert server.poll() is None, log.read_text()
            time.sleep(0.05)
        yield {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
        server.terminate()


def test_ssh_logs_in_once_and_sends_each_file_once(board, tmp_path):
    def files():
        return {path.name: path.stat().st_mtime_ns for path in (tmp_path / "home").glob(".cache/edgewise/board/*/*")}

    result = edgewise_json("bench", DIGITS, DIGITS.with_name("seven.png"), *BRIEFLY, "--on", "ssh:board", **board)
    assert (result["board"], result["runs"]) == ("ssh:board", 3)
    assert (tmp_path / "log").read_text().count("Accepted publickey") == 1
    sent = files()
    assert len(sent) == 3
    assert "Time per node" in edgewise("bench", DIGITS, *BRIEFLY, "--profile", "--on", "ssh:board", **board).stdout
    assert files() == sent


def test_a_board_that_is_down_fails_its_own_row(board):
    boards = ["--on", f"ssh:down:{free_port()}", "--on", "ssh:board", "--on", "local"]
    result = edgewise("compare", DIGITS, *boards, *BRIEFLY, "--rounds", "2", "--json", status=1, **board)
    down, remote, local = json.loads(result.stdout)["results"]
    assert "Connection refused" in down["failure"]
    assert remote["model_sha256"] == local["model_sha256"]


@pytest.fixture
def model(tmp_path):
    model = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["" : 17]> g (float[8] x) => (float[8] y) { y = Exp(x) }'
    )
    model.graph.node[0].name = MARKUP
    onnx.save(model, tmp_path / "m.onnx")
    return tmp_path / "m.onnx"


def test_a_browser_shows_the_page_with_names_as_text(model, tmp_path):
    edgewise("compare", DIGITS, model, *BRIEFLY, "--rounds", "2", "--html", tmp_path / "page.html")
    browser = ["chromium", "--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"]
    browser += ["--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={tmp_path}/profile"]
    page = subprocess.run(
        [*browser, "--dump-dom", tmp_path / "page.html"], capture_output=True, text=True, timeout=120
    ).stdout
    assert "<title>Edgewise report</title>" in page
    assert page.count("<svg") == 6
    assert "<td>&lt;img src=x" in page
    assert "<img" not in page


def test_graphviz_draws_the_plan_with_names_as_text(model, tmp_path):
    edgewise("explain", model, "--dot", tmp_path / "plan.dot")
    drawing = json.loads(
        subprocess.run(["dot", "-Tjson", tmp_path / "plan.dot"], capture_output=True, check=True).stdout
    )
    _, node = drawing["objects"]
    assert [item["text"] for item in node["_ldraw_"] if item["op"] == "T"] == ["Exp", "..." + MARKUP[-48:]]
