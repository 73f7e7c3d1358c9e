# Boards over a real sshd on loopback, the HTML report in a browser, and drawings in Graphviz.
need_packages openssh-server openssh-client chromium graphviz
((EUID != 0)) || mkdir -p /run/sshd
use_release_build
"$venv/bin/python" -m pytest --quiet tests/outside
