"""What each of a host's logs held in some span of time, in the formats of Debian 12."""

import base64
import hashlib
import random
import re
import zlib
from collections.abc import Iterator, Sequence
from typing import Final

from linuxops_env.tasks.faults.past import runs
from linuxops_env.tasks.faults.past.chores import Chore
from linuxops_env.tasks.faults.past.fitting import (
    Entry,
    Span,
    access_stamp,
    error_stamp,
    fill,
    render,
    syslog_stamp,
)
from linuxops_env.tasks.faults.past.incidents import OldIncident
from linuxops_env.tasks.faults.past.office import Office, Topic

_GUESSED_USERS: Final = "admin oracle test ubuntu pi git postgres ftpuser guest deploy ec2-user"
_PROBED: Final = (
    "/.env /wp-login.php /.git/config /admin/ /server-status /phpmyadmin/ /actuator/health "
    "/cgi-bin/luci /robots.txt /favicon.ico /backup.zip /config.json"
)
_BROWSERS: Final = (
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) "
    "Chrome/136.0.0.0 Safari/537.36",
    "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0",
    "Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) AppleWebKit/605.1.15 (KHTML, like Gecko) "
    "Version/18.4 Safari/605.1.15",
)
_PROGRAMS: Final = ("python-requests/2.31.0", "curl/7.88.1", "Go-http-client/1.1", "okhttp/4.12.0")
_MONITOR: Final = "check_http/v2.3.3 (monitoring-plugins 2.3.3)"
_SCANNER: Final = "Mozilla/5.0 (compatible; Nmap Scripting Engine; https://nmap.org/book/nse.html)"
_ORDINARY: Final = (
    "handled ## requests in the last interval",
    "handled ### requests in the last interval",
    "processed # records",
    "processed ## records in ### ms",
    "checkpoint written",
    "client closed the connection early",
    "warning: slow answer, #### ms",
    "warning: retrying after a timeout (attempt 1 of 3)",
    "settings unchanged",
)
_CRON_NOTES: Final = (
    "crontab[{1}]: (root) LIST (root)",
    "crontab[{1}]: (root) LIST (nobody)",
    "crontab[{1}]: (root) LIST (www-data)",
    "crontab[{1}]: (root) LIST (man)",
    "CRON[{1}]: (CRON) info (No MTA installed, discarding output)",
)
_SYSTEM_NOTES: Final = (
    "systemd[1]: Reloading.",
    "systemd[1]: Started getty@tty1.service - Getty on tty1.",
    "systemd[1]: systemd-hostnamed.service: Deactivated successfully.",
    "systemd[1]: systemd-timedated.service: Deactivated successfully.",
    "systemd[1]: Started systemd-timedated.service - Time & Date Service.",
)
_SECONDS_BETWEEN_ERRORS: Final = 300


def _plain(text: object) -> str:
    """So that it stands for itself in a template."""
    return str(text).replace("{", "{{").replace("}", "}}")


def _digits(rng: random.Random, text: str) -> str:
    return re.sub("#", lambda _: str(rng.randint(1, 9)), text)


def _shortly_after(when: float, what: str) -> float:
    """The same in every log."""
    return when + 1 + zlib.crc32(f"{when}{what}".encode()) % 900_000 / 1e6


class Messages:
    """Each public method gives `size` bytes of one log, or a little less, from `seed` alone."""

    def __init__(
        self,
        office: Office,
        entries: runs.Entries,
        chores: Sequence[Chore],
        incidents: Sequence[OldIncident],
        cron_size: int,
    ) -> None:
        self._office, self._entries, self._chores = office, entries, chores
        self._incidents, self._cron_size = incidents, cron_size

    def _lines(self, *messages: str) -> str:
        return "".join(f"{{0}} {self._office.host} {message}\n" for message in messages)

    def _address(self, rng: random.Random) -> str:
        return f"{self._office.network}.{rng.randint(10, 14)}.{rng.randint(2, 250)}"

    def _trouble(
        self, where: str, span: Span, now: float
    ) -> Iterator[tuple[float, Topic, list[str]]]:
        """Each time that an old incident wrote to a log."""
        for each in self._incidents:
            start, end = each.span(now)
            if span.start <= start < span.end and (lines := each.lines(where)):
                words = {key: _plain(value) for key, value in each.topic.words.items()}
                said, rng = [line % words for line in lines], random.Random(each.number)
                for when in range(int(start), int(end) - 120, _SECONDS_BETWEEN_ERRORS):
                    yield when + 120 * rng.random(), each.topic, said

    def _hushed(
        self, entries: list[Entry], ordinary: Sequence[tuple[Topic, set[str]]], now: float
    ) -> list[Entry]:
        """What a subject logs when it works is put off until its incident is over."""
        for each in self._incidents:
            start, end = each.span(now)
            for texts in (texts for topic, texts in ordinary if topic is each.topic):
                for at in [at for at, entry in enumerate(entries) if start <= entry[0] < end]:
                    when, text = entries[at]
                    entries[at] = when + (end - start) * (text in texts), text
        return entries

    def _cron_entries(self, span: Span) -> list[Entry]:
        known = [
            (_shortly_after(when, what), self._lines(f"CRON[{{2}}]: ({who}) CMD ({_plain(what)})"))
            for when, who, what in runs.cron_runs(self._entries, span)
        ]
        # Seeded so that syslog, which has these lines too, has the same.
        rng, pool = random.Random(f"{self._office.host}{span}"), [*map(self._lines, _CRON_NOTES)]
        return fill(rng, known, pool, span, self._cron_size, syslog_stamp)

    def cron(self, seed: int, span: Span, size: int, now: float) -> bytes:
        return render(self._cron_entries(span), syslog_stamp)

    def _unit_run(self, unit: str, title: str, *said: str) -> str:
        named = f"{unit} - {_plain(title)}"
        return self._lines(
            f"systemd[1]: Starting {named}...",
            *said,
            f"systemd[1]: {unit}: Deactivated successfully.",
            f"systemd[1]: Finished {named}.",
        )

    def _job_entries(self, rng: random.Random, span: Span) -> Iterator[Entry]:
        says = {chore.name: _plain(chore.says) for chore in self._chores if chore.says}
        for when, unit, title in runs.timer_runs(self._entries, span):
            name = unit.removesuffix(".service")
            said = [f"{name}[{{1}}]: {_digits(rng, says[name])}"] if name in says else []
            yield _shortly_after(when, unit), self._unit_run(unit, title, *said)
        for when, _, command in runs.cron_runs(self._entries, span):
            if (name := command.rpartition("logger -t ")[2]) in says:
                said = [f"{name}: {_digits(rng, says[name])}"]
                yield _shortly_after(when, command) + 0.05, self._lines(*said)

    def _chatter(self, rng: random.Random, topic: Topic) -> list[str]:
        tag = f"{_plain(topic.subject.name)}[{rng.randint(400, 990)}]"
        return [self._lines(f"{tag}: {_digits(rng, line)}") for line in _ORDINARY * 6]

    def syslog(self, seed: int, span: Span, size: int, now: float) -> bytes:
        rng = random.Random(seed)
        known = [*self._cron_entries(span), *self._job_entries(rng, span)]
        known += [(t, self._lines(*said)) for t, _, said in self._trouble("syslog", span, now)]
        for each in self._incidents:
            end, unit = each.span(now)[1], str(each.topic.words["unit"])
            said = each.lines("after")
            if each.story.fields[0] == "service":
                title = _plain(runs.description(self._entries, unit) or unit)
                said.append(f"systemd[1]: Started {unit} - {title}.")
            if said and span.start <= end < span.end:
                known.append((end - rng.random(), self._lines(*said)))
        services = [topic for topic in self._office.topics if "service" in topic.traits]
        chatter = [(topic, self._chatter(rng, topic)) for topic in services]
        pool = [text for _, texts in chatter for text in texts]
        pool += map(self._lines, _SYSTEM_NOTES)
        for chore in (chore for chore in self._chores if chore.state == "by hand"):
            unit = f"{chore.name}.service"
            pool.append(self._unit_run(unit, runs.description(self._entries, unit)))
        entries = fill(rng, known, pool, span, size, syslog_stamp)
        quiet = [(topic, {*texts}) for topic, texts in chatter]
        return render(self._hushed(entries, quiet, now), syslog_stamp)

    def _logins(self, rng: random.Random, span: Span) -> Iterator[Entry]:
        office, session = self._office, "pam_unix(%s:session): session"
        for name in office.people:
            key = self._entries.get(f"{office.accounts[name].home}/.ssh/authorized_keys")
            if not (key and (digest := _fingerprint(key.content))):
                continue
            user = f"{name}(uid={office.accounts[name].uid})"
            source = f"{self._address(random.Random(name))} port {{3}}"
            visit = self._lines(
                f"sshd[{{1}}]: Accepted publickey for {name} from {source} ssh2: {digest}",
                f"sshd[{{1}}]: {session % 'sshd'} opened for user {user} by (uid=0)",
                f"sshd[{{1}}]: Disconnected from user {name} {source}",
                f"sshd[{{1}}]: {session % 'sshd'} closed for user {name}",
            )
            yield from ((rng.uniform(span.start, span.end - 1), visit) for _ in range(12))
        console = self._lines(
            f"login[{{1}}]: {session % 'login'} opened for user root(uid=0) by LOGIN(uid=0)",
            "login[{2}]: ROOT LOGIN  on '/dev/tty1'",
        )
        yield from ((rng.uniform(span.start, span.end - 1), console) for _ in range(3))

    def auth(self, seed: int, span: Span, size: int, now: float) -> bytes:
        rng, accounts = random.Random(seed), self._office.accounts
        known = [(when, self._lines(*said)) for when, _, said in self._trouble("auth", span, now)]
        known += self._logins(rng, span)
        for when, who, what in runs.cron_runs(self._entries, span):
            session = "CRON[{1}]: pam_unix(cron:session): session"
            user = f"{who}(uid={accounts[who].uid if who in accounts else 0})"
            said = (
                f"{session} opened for user {user} by (uid=0)",
                f"{session} closed for user {who}",
            )
            known.append((_shortly_after(when, what), self._lines(*said)))
        scanner, monitor = self._office.words["client"], f"{self._office.network}.0.5"
        pool = [
            self._lines(
                "sshd[{1}]: error: kex_exchange_identification: Connection closed by remote host",
                f"sshd[{{1}}]: Connection closed by {monitor} port {{3}}",
            ),
            self._lines(f"sshd[{{1}}]: Connection closed by {monitor} port {{3}} [preauth]"),
        ] * 12
        pool += [
            self._lines(
                f"sshd[{{1}}]: Invalid user {name} from {scanner} port {{3}}",
                f"sshd[{{1}}]: Connection closed by invalid user {name} {scanner} port {{3}} "
                "[preauth]",
            )
            for name in _GUESSED_USERS.split()
            if name not in accounts
        ]
        return render(fill(rng, known, pool, span, size, syslog_stamp), syslog_stamp)

    def own(self, topic: Topic, seed: int, span: Span, size: int, now: float) -> bytes:
        rng, name = random.Random(seed), _plain(topic.subject.name)
        known = [
            (when, self._lines(*(f"{name}[{{1}}]: {line}" for line in said)))
            for when, whose, said in self._trouble("own", span, now)
            if whose is topic
        ]
        pool = self._chatter(rng, topic)
        entries = fill(rng, known, pool, span, size, syslog_stamp)
        return render(self._hushed(entries, [(topic, {*pool})], now), syslog_stamp)

    def access(self, seed: int, span: Span, size: int, now: float) -> bytes:
        rng, office = random.Random(seed), self._office

        def request(client: object, path: object, answer: str, agent: str) -> str:
            return (
                f'{client} - - [{{0}} +0000] "GET {_plain(path)} HTTP/1.1" {answer} "-" "{agent}"\n'
            )

        def visit(topic: Topic, answer: str) -> str:
            agent = rng.choice(_PROGRAMS if "proxy" in topic.traits else _BROWSERS)
            return request(self._address(rng), topic.words["request"], answer, agent)

        known = [(t, visit(topic, said[0])) for t, topic, said in self._trouble("access", span, now)
                 if topic.subject.url]  # fmt: skip
        visits = [
            (topic, [visit(topic, f"200 {90 + zlib.crc32(url.encode()) % 900}") for _ in range(30)])
            for topic in office.topics
            if (url := topic.subject.url)
        ]
        pool = [text for _, texts in visits for text in texts]
        pool += [request(f"{office.network}.0.5", "/", "200 615", _MONITOR)] * 10
        pool += [request(f"{office.network}.0.{n}", "/", "200 615", "-") for n in (8, 12)] * 3
        pool += [request(office.words["client"], p, "404 153", _SCANNER) for p in _PROBED.split()]
        entries = fill(rng, known, pool, span, size, access_stamp)
        quiet = [(topic, {*texts}) for topic, texts in visits]
        return render(self._hushed(entries, quiet, now), access_stamp)

    def error(self, seed: int, span: Span, size: int, now: float) -> bytes:
        rng, office = random.Random(seed), self._office
        worker = rng.randint(400, 990)

        def error(message: str, client: object, server: object, request: str, more: str) -> str:
            host = office.host if server == "_" else server
            return (
                f"{{0}} [error] {worker}#{worker}: *{{1}} {message}, client: {client}, "
                f'server: {server}, request: "{request} HTTP/1.1", {more}host: "{host}"\n'
            )

        known = []
        for when, (subject, _, words), said in self._trouble("error", span, now):
            path = _plain(words["request"])
            upstream = f'upstream: "http://127.0.0.1:{words["port"]}{path}", '
            more = upstream if "upstream" in said[0] else ""
            line = error(said[0], self._address(rng), words["server"], f"GET {path}", more)
            known += [(when, line)] * bool(subject.url)
        too_large = "client intended to send too large body: %d bytes"
        pool = [
            error(
                too_large % rng.randint(2**20, 2**25), office.words["client"], "_", f"POST {p}", ""
            )
            for p in _PROBED.split()
        ]
        pool.append("{0} [notice] {1}#{1}: signal process started\n")
        return render(fill(rng, known, pool, span, size, error_stamp), error_stamp)


def _fingerprint(keys: object) -> str:
    """Of the first Ed25519 key in an authorized_keys file, as sshd logs it."""
    text = keys.decode(errors="replace") if isinstance(keys, bytes) else str(keys)
    if (found := re.search(r"ssh-ed25519 ([A-Za-z0-9+/]{68})", text)) is None:
        return ""
    digest = hashlib.sha256(base64.b64decode(found[1])).digest()
    return f"ED25519 SHA256:{base64.b64encode(digest).decode().rstrip('=')}"
