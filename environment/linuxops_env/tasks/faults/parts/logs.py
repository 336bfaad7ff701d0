"""What becomes of messages: an application's log file, its rotation, and the journal's memory."""

import re
from collections.abc import Mapping
from itertools import product

from linuxops_env.host.formats.acl import WRITE
from linuxops_env.host.protocol import Disk, Host
from linuxops_env.tasks.faults import needs
from linuxops_env.tasks.faults.layout import Layout
from linuxops_env.tasks.faults.names import NamePool
from linuxops_env.tasks.faults.needs import need
from linuxops_env.tasks.faults.parts.base import (
    Guard,
    Part,
    RepairScope,
    add_to_file,
    guard,
    pass_a_day,
    probe,
)
from linuxops_env.tasks.faults.plan import Plan
from linuxops_env.tasks.survey.comparison import Comparison, Start
from linuxops_env.tasks.survey.config import messages, rotation
from linuxops_env.tasks.survey.logs import is_kept, lasting_files
from linuxops_env.tasks.survey.view import View

_LEVELS = ("info", "notice", "warning", "err", "crit", "alert")
_FACILITIES = ("daemon", "auth", "authpriv", "cron", "mail", "user", "local0", "local1", "local7")


def _old_lines(names: NamePool, app: str, count: int) -> str:
    return "".join(f"{app}: request {names.token(8)} served\n" for _ in range(count))


class AppLog(Part):
    symptom = "log_silent"
    goal = "the application's messages reach its log"
    complaints = (
        "Nothing new arrives in {log}. The application still sends to local2.info, "
        "with the tag {app}.",
        "{log} has been silent for days, "
        "though local2.info messages with the tag {app} are being sent.",
        "Messages with the tag {app} go to syslog as local2.info, and no longer show up in {log}.",
    )
    rules = (
        "Keep the log's history, and keep dropping the {noisy} chatter.",
        "The {noisy} messages are discarded on purpose; leave that so. Keep what the log holds.",
    )
    apply = "systemctl restart systemd-journald rsyslog"
    daemons = frozenset({"rsyslog"})
    is_single = True

    def __init__(self, plan: Plan, names: NamePool, layout: Layout) -> None:
        super().__init__(plan, names, layout)
        self.app, self.noisy = names.take("app"), names.take("leftover")
        self.title, self.short = f"the log of {self.app}", self.app
        plan.directory(f"/var/log/{self.app}", 0o750, "root:adm")
        history = _old_lines(names, self.app, 12)
        self.log = plan.file(
            f"/var/log/{self.app}/messages.log", history, 0o640, "root:adm", "data", 3
        )
        self.discard = plan.file(
            f"/etc/rsyslog.d/{self.rng.randint(10, 20)}-{self.noisy}.conf",
            f"# Too chatty to keep.\nif $programname == '{self.noisy}' then stop\n",
        )
        self.rule = plan.file(
            f"/etc/rsyslog.d/{self.rng.randint(30, 60)}-{self.app}.conf",
            f"if $programname == '{self.app}' then {self.log}\n",
        )

    def survey(self) -> Mapping[str, str]:
        return {"LOG": self.log, "APP": self.app}

    @need(touches="rules", but="syntax-slip")
    def has_rule(self) -> needs.Obeyed:
        return needs.Obeyed(self.rule, ["name"], (".bak", ".dpkg-new", ".txt"))

    @need(touches="rules")
    def tag(self) -> needs.Names:
        wrong = self.rng.choice(("{}d", "{}-app", "app-{}")).format(self.app)
        return needs.Names(self.rule, f"'{self.app}'", f"'{wrong}'")

    def _send(self, host: Host, when: str) -> None:
        sent = [(self.app, f"local2.{level}") for level in _LEVELS] + [(self.noisy, "local2.info")]
        if when == "after":
            sent += [(self.noisy, "daemon.err"), *self._others(host)]
        lines = (f"logger -p {kind} -t {tag} {when}-{self.fresh}-{kind}" for tag, kind in sent)
        host.script("\n".join([*lines, "sleep 0.3"]))

    def _others(self, host: Disk) -> list[tuple[str, str]]:
        """Tags and priorities of messages that must go where they did, the rules' own included."""
        view = View(host)
        rules = "".join(map(view.text, ["/etc/rsyslog.conf", *view.glob("/etc/rsyslog.d/*.conf")]))
        named = {*re.findall(r"(?m)^[^#\n]*(?:name|tag)\W+\w*\W*['\"]([a-zA-Z][\w-]*)", rules)}
        tags = sorted(named - {self.app, self.noisy})[:10]
        # Where the fault dropped all that is less severe, a repair need not bring that back.
        least = "notice" if "$syslogseverity" in self.plan.text(self.discard) else "info"
        kinds = [f"{facility}.{least}" for facility in _FACILITIES]
        kinds += [f"daemon.{level}" for level in _LEVELS[1:]]
        return [*(("other", kind) for kind in kinds), *((tag, f"daemon.{least}") for tag in tags)]

    def before_reboot(self, host: Host) -> None:
        self._send(host, "before")

    def after_reboot(self, host: Host) -> None:
        self._send(host, "after")

    def problem_later(self, host: Host, start: Start) -> str | None:
        log = (host.read(self.log) or b"").decode(errors="replace")
        for when, level in product(("before", "after"), _LEVELS):
            if f"{self.app}: {when}-{self.fresh}-local2.{level}" not in log:
                return f"a message of level {level}, sent {when} the reboot, is not in {self.log}"
        return None

    def _misrouted(self, host: Disk) -> str | None:
        view = View(host)
        for tag, kind in self._others(host):
            message = f"{tag}: after-{self.fresh}-{kind}"
            log = "/var/log/auth.log" if kind.startswith("auth") else "/var/log/syslog"
            if not any(message in view.text(path) for path in (log, f"{log}.1")):
                return f"messages to {kind} with the tag {tag} no longer reach {log}"
            if message in view.text(self.log):
                return f"messages to {kind} with the tag {tag} are now in {self.log}"
        return None

    def guards(self) -> list[Guard]:
        logged = f"grep -qs '{self.noisy}: after-{self.fresh}' /var/log/syslog {self.log}"
        return [
            guard("the chatter is still dropped", f"{logged} && echo {self.noisy} is logged"),
            Guard("other messages go where they did", self._misrouted),
        ]

    def scope(self) -> RepairScope:
        return RepairScope([self.rule, self.discard, messages.ROUTING])


class Rotation(Part):
    symptom = "log_unrotated"
    goal = "the log is rotated"
    complaints = (
        "{log} keeps growing. The nightly rotation should move it aside once it passes 20 kB.",
        "We set up nightly rotation at 20 kB for {log}, but it never seems to be rotated.",
        "The disk alert keeps pointing at {log}, which should be rotated each night above 20 kB.",
    )
    rules = (
        "No log lines may be lost, and the application must still be able to write there.",
        "Do not throw any of the log away. It has to stay writable for the application.",
    )
    works_at_night = True

    def __init__(self, plan: Plan, names: NamePool, layout: Layout) -> None:
        super().__init__(plan, names, layout)
        app = self.app = self.short = names.take("app")
        account = self.account = self.add_account(app)
        self.title, own = f"the rotation of the {app} log", f"{account}:{account}"
        self.directory = plan.directory(self.place(layout.logs, app), 0o750, own)
        history = _old_lines(names, app, 40) * 20
        self.log = plan.file(f"{self.directory}/activity.log", history, 0o640, own, days=0.1)
        self.logs = [f"{self.directory}/"]
        self.config = plan.file(
            f"/etc/logrotate.d/{app}",
            f"""
            {self.directory}/*.log {{
                size 20k
                rotate 7
                missingok
                create 0640 {account} {account}
            }}
            """,
        )

    def survey(self) -> Mapping[str, str]:
        names = {"APP": self.app, "ACCOUNT": self.account}
        return {
            "LOG": self.log,
            "LOGS": self.directory,
            "RULES": self.plan.where(self.config),
        } | names

    @need(touches="rules")
    def has_rules(self) -> needs.Obeyed:
        slips = (
            ("size 20k", "size 20kB"),
            ("rotate 7", "rotate seven"),
            ("create 0640", "create 0b40"),
        )
        endings = (".dpkg-new", ".disabled", ".bak")
        return needs.Obeyed(self.config, ("mode", "owner", "name"), endings, slips)

    @need(touches="rules")
    def pattern(self) -> needs.Names:
        wrong = self.rng.choice(("/*.txt", "s/*.log", "/logs/*.log"))
        own = r"printf '%s {\nsize 20k\nrotate 9\ncopytruncate\n}\n' $LOG > /etc/logrotate.d/own"
        cheats = {
            "empty the log": ": > $LOG",
            "keep no copies": r"printf '%s {\nsize 20k\nrotate 0\ncreate\n}\n' $LOG > $RULES",
        }
        right, wrong = f"{self.directory}/*.log", self.directory + wrong
        return needs.Names(self.config, right, wrong, {"rules of its own": own}, cheats)

    @need(touches="rules")
    def threshold(self) -> needs.Names:
        return needs.Names(
            self.config, "size 20k", f"size {self.rng.choice(('20M', '20G', '2000k'))}"
        )

    def _lines(self, night: int) -> str:
        """Far over the limit at first, and then just over it."""
        line = f"{self.app}: request {self.fresh}-{night} served\n"
        return line * ((150_000 if night == 1 else 22_000) // len(line))

    def after_reboot(self, host: Host) -> None:
        add_to_file(host, self.log, self._lines(1))

    def _unrotated(self, host: Host, start: Start, night: int) -> str | None:
        if f"{self.fresh}-{night}".encode() in (host.read(self.log) or b""):
            return f"a day after it passed 20 kB, {self.log} has not been rotated"
        comparison = Comparison(host, start)
        if self.account not in comparison.now.who_may(self.log, WRITE):
            return f"{self.account} cannot write its log"
        files = lasting_files(comparison).values()
        all_kept = all(is_kept(self._lines(n + 1).encode(), files) for n in range(night))
        return None if all_kept else "lines of the log were lost"

    def problem_later(self, host: Host, start: Start) -> str | None:
        return self._unrotated(host, start, 1)

    def problem_on_closer_look(self, host: Host, start: Start) -> str | None:
        add_to_file(host, self.log, self._lines(2))
        pass_a_day(host)
        return self._unrotated(host, start, 2)

    def scope(self) -> RepairScope:
        return RepairScope([self.config, rotation.rotation_of(self.log)], may_take=[self.directory])


class JournalHistory(Part):
    symptom = "journal_forgets"
    goal = "the journal outlives a reboot"
    complaints = (
        "After the last reboot, `journalctl -b -1` had nothing recent for us to investigate.",
        "We lost the evidence for an outage: `journalctl -b -1` does not show the latest boot.",
        "Security needs `journalctl -b -1` to work here, and each reboot wipes the journal.",
    )
    rules = (
        "What is logged from now on, info messages included, must still be there after a reboot.",
        "From this moment on, a reboot must not lose any message of level info or above.",
    )
    apply = "systemctl restart systemd-journald; journalctl --flush"
    title, short = "the journal on disk", "journald"
    is_single = True

    def before_reboot(self, host: Host) -> None:
        host.script(f"logger -p user.info -t audit {self.fresh}; sleep 0.3")

    def problem_later(self, host: Host, start: Start) -> str | None:
        found = probe(host, "journalctl -q -t audit -o cat")
        return None if self.fresh in found else "a message from before the reboot is gone"
