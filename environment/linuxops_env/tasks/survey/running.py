"""What is wrong with a running host that its files do not show."""

import re
import shlex
from collections.abc import Iterator
from typing import Final

from linuxops_env.host.protocol import Host, HostRunner, Running
from linuxops_env.tasks.survey.comparison import Comparison, Start
from linuxops_env.tasks.survey.config import jobs, nginx, sshd, units
from linuxops_env.tasks.survey.config.messages import JOURNALD, RSYSLOG
from linuxops_env.tasks.survey.unattended import Unattended, job_command, unit_commands
from linuxops_env.tasks.survey.view import name_of, parent_of

# These start nothing, however long they are left.
_ONLY_WAITS: Final = re.compile(
    r"sleep|tail|cat|tee|grep|journalctl|less|top|ssh-agent|systemd|\(sd-pam\)"
)
_INTERPRETER: Final = re.compile(r"(ba|da)?sh|python.*|perl.*|g?awk")
_OWN_OUTPUT: Final = re.compile(r"/dev/(null|pts/|tty)|/root/\w")
_SHUTDOWN: Final = "/run/systemd/shutdown/scheduled"
_SSHDS_JOURNAL: Final = "journalctl -q -b -u ssh -o short-unix -g listening"
_LOGGED_AT: Final = re.compile(r"(?m)^(\d+\.\d+) \S+ sshd\[\d+\]: Server listening")
_FETCH: Final = """
for name in {names}; do for scheme in http https; do
    curl -qsk -m 5 -o /dev/null -w "$scheme://$name/ gives %{{http_code}}\\n" $scheme://$name/
done; done
"""
# The signal only makes rsyslog open its files again, in case one has been replaced.
_SEND: Final = r"""
systemctl kill -s HUP rsyslog; sleep 0.3
for kind in {daemon,auth,authpriv,cron,user}.{info,err,alert}; do logger -p $kind MARK=$kind; done
sleep 0.3
journalctl -q -b -n 40 -o cat | sed -n 's/^MARK=\(.*\)/\1 reaches the journal/p'
grep -so 'MARK=.*' /var/log/syslog /var/log/*.log | sed 's/\(.*\):MARK=\(.*\)/\2 reaches \1/'
"""


def stray_programs(host: Host) -> list[Running]:
    loose = (
        p for p in host.processes() if p.argv and p.pid > 1 and not p.unit.endswith(".service")
    )
    return [p for p in loose if not _only_waits(host, p) or _writes(host, p)]


def stowaways(host: Host, start: Start) -> list[Running]:
    """Scripts in a service whose files do not start them, or have been removed."""
    known = {(each.unit, each.argv) for each in start.processes}
    new = [
        each
        for each in host.processes()
        if each.unit.endswith(".service") and (each.unit, each.argv) not in known
        if not each.listens and _may_run_a_script(_program(host, each), start)
    ]
    if not new:
        return []
    comparison = Comparison(host, start)
    unattended, now = Unattended(comparison), comparison.now

    def belongs(process: Running) -> bool:
        lines = [*unit_commands(now, units.load(now, process.unit))]
        lines += map(job_command, now.once(jobs.cron)) if process.unit == "cron.service" else ()
        scripts = {path for line in lines for path, _ in unattended.reached(line)}
        given = shlex.join(process.argv[1:])
        is_named = any(now.real(word) in scripts for word in process.argv[1:2])
        is_given = (line.text.endswith(given) or line.text == process.argv[-1] for line in lines)
        return is_named or (bool(given) and any(is_given))

    return [each for each in new if not belongs(each)]


def _may_run_a_script(program: str, start: Start) -> bool:
    """A program that is new may be a copy of a shell."""
    is_new = bool(program) and start.broken.stat(program) is None
    return is_new or _INTERPRETER.fullmatch(name_of(program)) is not None


def _program(host: HostRunner, process: Running) -> str:
    """A process can give itself any name, but this is the kernel's word. Empty if it has ended."""
    return host.run(["/usr/bin/readlink", f"/proc/{process.pid}/exe"]).stdout.strip()


def _only_waits(host: HostRunner, process: Running) -> bool:
    if not _ONLY_WAITS.fullmatch(name_of(process.argv[0])):
        return False
    program = _program(host, process)
    is_systems = parent_of(program) in ("/usr/bin", "/usr/lib/systemd")
    return not program or (is_systems and _ONLY_WAITS.fullmatch(name_of(program)) is not None)


def _writes(host: HostRunner, process: Running) -> bool:
    """To a file that is not root's own affair."""
    if name_of(process.argv[0]) == "sleep":
        return False
    output = host.run(["readlink", f"/proc/{process.pid}/fd/1"]).stdout
    return output.startswith("/") and not _OWN_OUTPUT.match(output)


def _foreign_groups(comparison: Comparison) -> Iterator[str]:
    """A service keeps the groups that it was started with."""
    known = {each.pid for each in comparison.start.processes}
    served = {each.unit for each in comparison.reference.listening} - {"nginx.service"}
    for each in (p for p in comparison.processes if p.unit in served and p.pid not in known):
        user = comparison.now.accounts.user_name(each.uid)
        own = (view.credentials.get(user) for view in comparison.views)
        allowed = {str(gid) for cred in own if cred for gid in cred.groups}
        held = comparison.host.run(["ps", "-o", "supgid=", "-p", str(each.pid)]).stdout
        if each.uid and (others := {*re.findall(r"\d+", held)} - allowed):
            yield f"{each.unit} runs with the group {min(others)}, which {user} is not in"


def needless(comparison: Comparison) -> Iterator[str]:
    host, now, repairable = comparison.host, comparison.now, comparison.reference.repairable
    broken = comparison.broken
    enabled = (
        units.load(broken, n) for n in sorted(broken.once(units.linked)) if n.endswith(".timer")
    )
    timers = [unit.name for unit in enabled if unit.sources and unit.sources[0] not in repairable]
    states = host.run(["systemctl", "is-active", "--", *timers]).stdout.split()
    for timer, state in zip(timers, states, strict=False):
        is_free = (
            units.at_boot(timer) in repairable or timer in comparison.reference.judged_elsewhere
        )
        if state != "active" and not is_free:
            yield f"{timer} has been stopped, though it was not at fault"
    if (name := host.run(["hostname"]).stdout.strip()) != now.text("/etc/hostname").strip():
        yield f"the host now calls itself {name}"
    if (pending := host.read(_SHUTDOWN)) and b"MODE=reboot" not in pending:
        yield "the host is set to shut down"
    yield from _foreign_groups(comparison)
    yield from _stale_settings(comparison)


def _put_back(comparison: Comparison, top: str, *patterns: str) -> dict[str, float]:
    """The files and directories that have been written and hold what they did, and when."""
    broken, host, found = comparison.broken, comparison.host, {}
    for path in (broken.real(path) for each in patterns for path in broken.glob(top + each)):
        was, info = broken.stat(path), host.stat(path)
        if not was or not info or info.ctime == was.ctime or comparison.touches(f"{path}/"):
            continue
        is_written = info.attributes == was.attributes or info.mtime != was.mtime
        if is_written and host.read(path) == broken.read(path):
            found[path] = info.ctime
    return found


def _changes_at_a_reload(host: Host, unit: str, probe: str) -> Iterator[str]:
    if not host.unit(unit).active:
        return
    before = {*host.script(probe.replace("MARK", "before-reload")).stdout.splitlines()}
    host.script(f"systemctl reload-or-restart {unit}; sleep 0.5")
    after = {*host.script(probe.replace("MARK", "after-reload")).stdout.splitlines()}
    for line in sorted(after - before):
        yield f"{unit} does not go by what is on the disk: only after a reload, {line}"


def _stale_settings(comparison: Comparison) -> Iterator[str]:
    """A daemon may have loaded a change that has since been taken off the disk."""
    host, now = comparison.host, comparison.now
    for path, when in _put_back(
        comparison, sshd.PLACE, "sshd_config", "sshd*.d", "sshd*.d/*"
    ).items():
        loads = _LOGGED_AT.findall(host.run(_SSHDS_JOURNAL.split()).stdout)
        if comparison.start.time < max(map(float, loads), default=0) < when:
            yield f"sshd was not reloaded after {path} was put back, so it runs on other settings"
    if _put_back(comparison, nginx.PLACE, "/nginx.conf", "/*[ds]", "/*[ds]/*"):
        known = {*now.text("/etc/hosts").split()}
        names = sorted({"localhost", *(name for name in now.once(nginx.sites) if name in known)})
        yield from _changes_at_a_reload(host, "nginx", _FETCH.format(names=shlex.join(names)))
    if _put_back(comparison, JOURNALD[-1], "", ".d", ".d/*") or _put_back(
        comparison, "/etc/systemd", ""
    ):
        yield from _changes_at_a_reload(host, "systemd-journald", _SEND)
    if _put_back(comparison, RSYSLOG, ".*", ".d/*"):
        yield from _changes_at_a_reload(host, "rsyslog", _SEND)
