"""Fuzzes the parsers that we wrote, through the commands that read them.

    python tests/fuzz/parsers.py SECONDS [SEED [TARGET...]] > found.jsonl

A finding is a logged exception, or a command that takes over 3 s of CPU. Each is printed once,
shrunk, as a line for findings.jsonl. Inputs are mutations of a working sample, with words drawn
from the parser's own source.
"""

import ast
import json
import logging
import random
import re
import sys
import tempfile
import time
import traceback
from collections import Counter
from functools import cache
from pathlib import Path
from typing import NamedTuple

import linuxops_env
from linuxops_env import LinuxOpsEnv
from linuxops_env.host.sim.host import SimHost
from linuxops_env.host.sim.kernel.files import encode
from linuxops_env.tasks.catalog import load_catalog

SOURCE = Path(linuxops_env.__file__).parent
SAMPLES = Path(__file__).with_name("samples")
SLOW_SECONDS = 3
_NUMBERS = "0 -1 00 1e9 1e999 nan inf 0x1f 1_0 1.5 ² ٣"
_SIGNS = "+ - . .. / // * ** ? ~ % %% $ ${ \\ ' \" # ; , : = { } [ ] ( ) ! @ & | <"
_OTHERS = "[z-a] (a*)*b *a*a*a*a*a*a*a*a*b é İ /dev/zero /proc /tmp"
ODD = [
    *" ".join((_NUMBERS, _SIGNS, _OTHERS)).split(),
    *("", " ", "\t", "\r", "\n", "\\\n", "\0", "\udcff", "\x0b", "\x85", "\u2028"),
    *("65536", "4294967296", "9" * 19, "9" * 400, "9" * 5000, "a" * 300, "a/" * 2500),
]


class Target(NamedTuple):
    """The text goes to `path`. Each command is a step; a tuple is run with each line added."""

    path: str
    sources: str
    commands: list[str | tuple[str, ...]]


UNIT = [
    "systemctl daemon-reload; systemd-analyze verify /etc/systemd/system/f.*",
    "systemctl enable --now UNIT; sleep 100; systemctl status UNIT; systemctl show UNIT",
    "systemctl list-timers --all; systemctl list-dependencies UNIT; systemctl reload UNIT",
    "systemctl restart UNIT; systemctl cat UNIT; journalctl -u UNIT; systemctl disable --now UNIT",
]
TARGETS = {
    "modes": Target(
        "/tmp/f",
        "mode|acl",
        [
            ("chmod", "--", "LINE", "/tmp/f"),
            ("mkdir", "-m", "LINE", "/tmp/d"),
            ("install", "-m", "LINE", "/tmp/f", "/tmp/g"),
            ("find", "/tmp", "-perm", "LINE"),
            ("setfacl", "-m", "LINE", "/tmp/f"),
            ("bash", "-c", 'umask "$0"', "LINE"),
        ],
    ),
    "service": Target(
        "/etc/systemd/system/f.service", "systemd/", [c.replace("UNIT", "f") for c in UNIT]
    ),
    "timer": Target(
        "/etc/systemd/system/f.timer", "systemd/", [c.replace("UNIT", "f.timer") for c in UNIT]
    ),
    "calendar": Target(
        "/tmp/f",
        "calendar|span",
        [
            ("systemd-analyze", "calendar", "--iterations=3", "--", "LINE"),
            ("systemd-analyze", "timespan", "--", "LINE"),
            ("systemd-run", "--on-calendar", "LINE", "true"),
        ],
    ),
    "nginx": Target(
        "/etc/nginx/nginx.conf",
        "nginx",
        [
            "nginx -t; nginx -T; systemctl reload nginx; systemctl restart nginx; ss -ltn",
            "for p in / /a/ /b.php /old/x /api/ /r /t?x=1; do curl -siL -m 5 localhost$p; done",
        ],
    ),
    "sshd": Target(
        "/etc/ssh/sshd_config",
        "ssh",
        [
            "sshd -t; sshd -T; sshd -T -C user=root,host=h,addr=10.0.0.1; systemctl restart ssh",
            "ssh -o StrictHostKeyChecking=no -o BatchMode=yes root@localhost true; ss -ltn",
        ],
    ),
    "sudoers": Target(
        "/etc/sudoers.d/f",
        "sudo",
        [
            "chmod 440 /etc/sudoers.d/f; visudo -c; sudo -l -U www-data; sudo -ll -U nobody",
            "sudo -u www-data sudo -n systemctl status nginx; sudo -u nobody sudo -n -u daemon env",
        ],
    ),
    "crontab": Target(
        "/etc/cron.d/f", "cron", ["crontab /etc/cron.d/f; crontab -l; sleep 130", "sleep 700"]
    ),
    "rsyslog": Target(
        "/etc/rsyslog.conf",
        "syslog",
        ["rsyslogd -N1; systemctl restart rsyslog; logger -t app hi; logger -p auth.err x"],
    ),
    "logrotate": Target(
        "/etc/logrotate.d/f",
        "logrotate",
        [
            "seq 500 | tee /var/log/a.log > /var/log/b.log; logrotate -d /etc/logrotate.d/f",
            "logrotate -vf /etc/logrotate.d/f; logrotate /etc/logrotate.conf",
        ],
    ),
    "fstab": Target(
        "/etc/fstab",
        "fstab|mount",
        ["findmnt --verify; findmnt --fstab; mount -a; swapon -a; mount /mnt; df; mount", "reboot"],
    ),
    "task.yaml": Target("", "tasks/(shell/definition|user_tasks)", []),
    "task.toml": Target("", "tasks/(shell/definition|user_tasks)", []),
}


class _Faults(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.ERROR)
        self.errors: list[BaseException | str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.errors.append(record.exc_info[1] if record.exc_info else record.getMessage())


def _steps_on_host(target: Target, text: str):
    host = SimHost.open()
    try:
        host.write("/etc/systemd/system/f.service", "[Service]\nExecStart=/bin/true\n")
        host.write(target.path, encode(text))
        for command in target.commands:
            if isinstance(command, str):
                yield lambda command=command: host.bash(command)
                continue
            for line in text.replace("\0", "").split("\n")[:30]:
                argv = [line if word == "LINE" else word for word in command]
                yield lambda argv=argv: host.run(argv)
    finally:
        host.close()


def _steps_of_task_file(name: str, text: str):
    """A ValueError is how a bad file is refused, but only one that names the file or a field."""

    def refusable(work) -> None:
        try:
            work()
        except ValueError as error:
            if directory not in str(error) and "field '" not in str(error):
                raise

    def use() -> None:
        catalog = load_catalog([directory])
        with LinuxOpsEnv(list(catalog)[-1].info.task_id, catalog=catalog) as env:
            env.reset().model_dump_json()
            env.step({"command": "submit"})

    with tempfile.TemporaryDirectory() as directory:
        Path(directory, name).write_bytes(encode(text))
        yield lambda: refusable(use)


def finding(name: str, text: str) -> str | None:
    """What went wrong with this input, in words that are the same for the same fault."""
    target, faults, logger = TARGETS[name], _Faults(), logging.getLogger("linuxops_env")
    steps = _steps_on_host(target, text) if target.path else _steps_of_task_file(name, text)
    logger.addHandler(faults)
    try:
        for step in steps:
            started = time.process_time()
            try:
                step()
            except Exception as error:
                faults.errors.append(error)
            if faults.errors:
                return _describe(faults.errors[0])
            if time.process_time() - started > SLOW_SECONDS:
                return "slow"
    finally:
        steps.close()
        logger.removeHandler(faults)
    return None


def _describe(error: BaseException | str) -> str:
    if isinstance(error, str):
        return error
    frames = [f for f in traceback.extract_tb(error.__traceback__) if str(SOURCE) in f.filename]
    place = f"{Path(frames[-1].filename).relative_to(SOURCE)}:{frames[-1].lineno}" if frames else ""
    return f"{type(error).__name__} at {place}"


@cache
def words_of(name: str) -> list[str]:
    files = [p for p in SOURCE.rglob("*.py") if re.search(TARGETS[name].sources, str(p))]
    nodes = [node for path in files for node in ast.walk(ast.parse(path.read_text()))]
    texts = [n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str)]
    return sorted({word for t in texts if not t.rstrip().endswith(".") for word in t.split()})


def mutate(rng: random.Random, name: str) -> str:
    lines = (SAMPLES / name).read_text().split("\n")
    if not isinstance((TARGETS[name].commands or [""])[0], str):
        lines = rng.sample(lines, 2)
    for _ in range(rng.choice([1, 1, 2, 3, 5])):
        at = rng.randrange(len(lines))
        parts = re.findall(rng.choice([r"\d+|[^\W\d]+|.", r"[^\s=;]+|."]), lines[at]) or [""]
        spot = rng.randrange(len(parts))
        new = rng.choice(ODD if rng.random() < 0.65 else words_of(name))
        match rng.randrange(10):
            case 0:
                parts.insert(spot, new)
            case 1:
                del parts[spot : spot + rng.choice([1, 2, 99])]
            case 2 if rng.random() < 0.2:
                parts[spot] = "".join(parts[spot : spot + rng.randint(1, 3)])[:50] * 3000
            case 3:
                lines.insert(
                    at, "\n".join([rng.choice(lines)[:500]] * rng.choice([1] * 9 + [1500]))
                )
                continue
            case 4:
                parts[spot:] = rng.choice(lines).partition(" ")[2:]
            case 5:
                key = rng.choice(words_of(name))
                lines.insert(at, re.sub(r"\w+", lambda _, key=key: key, lines[at], count=1))
                continue
            case 6 | 7 if numbers := [i for i, part in enumerate(parts) if part.isdecimal()]:
                parts[rng.choice(numbers)] = new
            case _:
                parts[spot] = new
        lines[at] = "".join(parts)
    return "\n".join(lines)[:250_000]


def shrink(name: str, text: str, found: str) -> str:
    lines, size, deadline = text.split("\n"), text.count("\n") + 1, time.monotonic() + 5
    while size := size // 2:
        for at in reversed(range(0, len(lines), size)):
            fewer = lines[:at] + lines[at + size :]
            if time.monotonic() < deadline and finding(name, "\n".join(fewer)) == found:
                lines = fewer
    return "\n".join(lines)


def main(seconds: str, seed: str = "0", *names: str) -> None:
    logging.getLogger("linuxops_env").propagate = False
    rng, deadline = random.Random(seed), time.monotonic() + float(seconds)
    seen, tried, spent = set(), Counter(), dict.fromkeys(names or TARGETS, 0.0)
    while (started := time.monotonic()) < deadline:
        name = min(spent, key=spent.get)
        text = mutate(rng, name)
        found = finding(name, text)
        tried[name] += 1
        spent[name] += time.monotonic() - started
        if found is not None and (found == "slow" or (name, found) not in seen):
            seen.add((name, found))
            line = {"target": name, "was": found, "text": shrink(name, text, found)}
            print(json.dumps(line), flush=True)
    print(f"{tried.total()} inputs: {dict(tried)}", file=sys.stderr)


if __name__ == "__main__":
    main(*sys.argv[1:])
