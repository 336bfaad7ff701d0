"""The twin comparison hides times, pids and inode numbers, and nothing else."""

import re

import pytest

from linuxops_env.agents.twin import normalised

# Braces mark what may be hidden.
LINES = [
    "{Jun 10 09:18:21} web-42 serve[{336}]: vendors 2.19.7 starting on port 4100",
    "{Jun 10 09:18:21} web-42 (serve)[{336}]: a.service: Failed at step EXEC, status=203",
    "{2025/06/10 09:18:29} [error] {344#344}: *12 open() failed (13: Denied), client: 10.0.0.1",
    "     Active: failed (Result: exit-code) since {Tue 2025-06-10 09:18:21 UTC; 3s ago}",
    "   Duration: {1min 2.013s}",
    "        CPU: {934us}",
    "    Process: {58} ExecStart=/opt/serve 80 (code=exited, status=1/FAILURE)",
    "   Main PID: {58} (code=exited, status=217/USER)",
    "             ├─{ 39} /usr/bin/sleep 1200",
    "curl: (7) Failed to connect to web1 port 80 after {13 ms}: Couldn't connect to server",
    "{     1305}      4 -rw-rw-rw-   1 freya    freya          94 {Dec 16 12:45} /home/freya/a",
    "drwxr-x--- 3 freya freya 4096 {Dec 29 18:12} /home/freya",
    "Connection closed by authenticating user freya ::1 port 50350 [preauth]",
    "curl: (28) Operation timed out after 5001 milliseconds with 0 bytes received",
    "             └─50-tuning.conf",
    "     Memory: 12.0M",
    "      Tasks: 3 (limit: 4915)",
    "CPU: 4",
    "TimeoutStartSec=1min 30s",
    "  0 078fe40f095656a8f1c153ec17fe10aa",
    "/srv/2025/06/10/report[3].txt",
    "      3 -rw-r--r-- 1 root root",
]


@pytest.mark.parametrize("line", LINES)
def test_only_what_is_marked_is_hidden(line):
    result = normalised("before\n" + re.sub("[{}]", "", line) + "\nafter")
    expected = "before\n" + re.sub("{.*?}", "<>", line) + "\nafter"
    assert re.sub("<(?:TIME|PID|INODE)>", "<>", result) == expected
