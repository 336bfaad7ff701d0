"""An application under systemd, with nginx in front of it and a store behind."""

import hashlib
from collections.abc import Mapping

from linuxops_env.host.formats.acl import READ, WRITE
from linuxops_env.host.protocol import Host, HostInspector
from linuxops_env.tasks.faults import needs
from linuxops_env.tasks.faults.layout import Layout
from linuxops_env.tasks.faults.names import NamePool
from linuxops_env.tasks.faults.needs import need
from linuxops_env.tasks.faults.parts.base import (
    Guard,
    RepairScope,
    add_to_file,
    block,
    probe,
    rewrite,
)
from linuxops_env.tasks.faults.parts.web import APPLY_NGINX, WebPart, fetch_test, release_history
from linuxops_env.tasks.faults.plan import Plan
from linuxops_env.tasks.faults.units import LISTEN, READ_REQUEST, add_service, answerer
from linuxops_env.tasks.survey.allowed_changes.files import variable
from linuxops_env.tasks.survey.comparison import Start
from linuxops_env.tasks.survey.config import tables, units
from linuxops_env.tasks.survey.reference import Listening
from linuxops_env.tasks.survey.view import View, parent_of


class Api(WebPart):
    symptom = "api_failing"
    goal = "the API answers"
    complaints = (
        "Calls to {url} are failing, so the {app} screens are empty.",
        "The {app} API is down: {url} does not return any data.",
        "Since yesterday, nothing useful comes back from {url}.",
        "Our dashboard polls {url} and gets nothing but errors.",
    )
    rules = (
        "It must run its current release as its own user, under systemd. What its programs do "
        "and what its records say must not change.",
        "Do not alter the logic of its programs or the content of its records. It stays a systemd "
        "unit with its own unprivileged user, on the current release.",
    )

    def __init__(self, plan: Plan, names: NamePool, layout: Layout) -> None:
        super().__init__(plan, names, layout)
        app = self.app = self.short = names.take("app")
        self.title, self.account = f"the {app} API", self.add_account(app)
        self.version, self.port, self.store_port = names.version(), plan.port(), plan.port()
        self.home, self.state = self.place(layout.software, app), self.place(layout.data, app)
        self.release = f"{self.home}/releases/{self.version}"
        self.store, self.store_host = f"{app}-store", f"{app}-store.{names.domain}"
        self.name, self.record = f"{app}.{names.domain}", names.token()
        self.url = f"http://{self.name}/v1/latest"
        self._add_state()
        self._add_programs()
        self._add_units()
        self.vhost = self.add_virtual_host(
            self.name,
            f"""
            server {{
                listen 80;
                server_name {self.name};

                location /v1/ {{
                    proxy_pass http://127.0.0.1:{self.port};
                    proxy_set_header Host $host;
                }}
            }}
            """,
        )
        self.test = self._test("ok", self.record)
        self.watched, self.writable = (self.records, self.config), [self.state]
        self.units = self.service.name, self.store_service.name
        self.listening = [Listening(unit, self.account, None) for unit in self.units]
        self.apply = (
            f"systemctl daemon-reload; systemctl reset-failed {app} {self.store}\n"
            f"systemctl try-restart {self.store}; systemctl restart {app}\n{APPLY_NGINX}"
        )

    def _test(self, store: str, record: str) -> str:
        answer = f"release={self.version} user={self.account} store={store} last={record}"
        return fetch_test(self.url, answer)

    def _add_state(self) -> None:
        plan, own = self.plan, f"{self.account}:{self.account}"
        values = {
            "PORT": str(self.port),
            "STATE_DIR": self.state,
            "STORE_URL": f"http://{self.store_host}:{self.store_port}/ping",
            "SIGNING_SECRET": self.names.token(32),
        }
        self.settings = self.add_settings(self.app, values, self.account)
        self.config = self.settings.path
        self.data_directory = plan.directory(self.state, 0o750, own, "data")
        lines = [*(self.names.token() for _ in range(self.rng.randint(5, 30))), self.record, ""]
        self._first_records = "\n".join(lines).encode()
        self.records = plan.file(f"{self.state}/records.log", "\n".join(lines), 0o640, own, "data")
        plan.add_line("/etc/hosts", f"127.0.0.1\t{self.store_host}")

    def _add_programs(self) -> None:
        plan, app = self.plan, self.app
        self._directories = self.home, self.release, f"{self.release}/bin"
        for path in self._directories:
            plan.directory(path)
        self._link = plan.link(f"{self.home}/current", f"releases/{self.version}")
        loader = self.settings.loader(
            "PORT", "STATE_DIR", "STORE_URL", otherwise='fail "cannot load the configuration"'
        )
        self.launcher = plan.file(
            f"{self.release}/bin/serve",
            f"""
            #!/bin/bash
            # Starts {app} {self.version} in the foreground.
            fail() {{ echo "{app}: $*" >&2; exit 1; }}
            override=${{PORT:-}}
            {block(loader)}
            PORT=${{override:-$PORT}}
            [ -w "$STATE_DIR" ] || fail "cannot write to $STATE_DIR"
            echo "$PORT" > /run/{app}/port || fail "cannot record the port"
            echo "{app} {self.version} starting on port $PORT"
            exec {LISTEN} "127.0.0.1:$PORT" \\
                -E "STATE_DIR=$STATE_DIR" -E "STORE_URL=$STORE_URL" {self.release}/bin/handle
            """,
            0o755,
            role="fixed",
        )
        self._handler = plan.file(
            f"{self.release}/bin/handle",
            rf"""
            #!/bin/bash
            # Answers one request.
            {READ_REQUEST}
            reply() {{ printf 'HTTP/1.0 %s\r\nServer: {app}\r\n\r\n%s\n' "$1" "$2"; exit; }}
            store=$(curl -fsS -m 3 "$STORE_URL") || reply '503 Service Unavailable' 'backend error'
            last=$(tail -n 1 "$STATE_DIR/records.log") || reply '500 Error' 'backend error'
            reply '200 OK' "release={self.version} user=$(id -un) store=$store last=$last"
            """,
            0o755,
            role="fixed",
        )
        self._store_program = plan.file(
            self.program(self.store, "libexec"), answerer("ok"), 0o755, role="fixed"
        )
        major, minor, _ = self.version.split(".")
        self._next_version, withdrawn = f"{major}.{int(minor) + 1}.0", ""
        if self.layout.release == "held back":
            withdrawn = self._next_version
            for path in (self.launcher, self._handler):
                text = plan.text(path).replace(self.version, withdrawn).replace(".log", ".db")
                plan.file(path.replace(self.version, withdrawn), text, 0o755, role="fixed")
        history = release_history(self.rng, self.version, withdrawn)
        plan.file(f"{self.home}/releases.txt", history, role="data")
        plan.file(
            f"{self.home}/README",
            f"""
            {app}.service runs current/ as the user {self.account}. nginx passes /v1/ to it.
            Settings: {self.config}. {self.who_reads_settings()}
            Records: {self.state}, for {self.account} alone.
            Its store is {self.store}.service, on this host.
            """,
            role="data",
        )

    def _add_units(self) -> None:
        plan, app, account = self.plan, self.app, self.account
        program = f"{self._link}/bin/serve"
        text = f"""
            [Unit]
            Description={app.title()} API
            Documentation=file:{self.home}/README
            Wants={self.store}.service
            After=network.target {self.store}.service

            [Service]
            User={account}
            WorkingDirectory={self._link}
            RuntimeDirectory={app}
            ExecStart={program}
            Restart=on-abnormal

            [Install]
            WantedBy=multi-user.target
            """
        self.service = add_service(
            plan, self.layout, f"{app}.service", text, user=account, program=program, enabled=True
        )
        name, program = f"{self.store}.service", self._store_program
        text = f"""
            [Unit]
            Description={app.title()} store

            [Service]
            User={account}
            ExecStart={LISTEN} 127.0.0.1:{self.store_port} {program}

            [Install]
            WantedBy=multi-user.target
            """
        self.store_service = add_service(
            plan, self.layout, name, text, user=account, program=program, enabled=False
        )
        self.unit, self.store_unit = self.service.files[0], self.store_service.files[0]
        self.worker = self.service.name

    def survey(self) -> Mapping[str, str]:
        return {
            "URL": self.url,
            "NAME": self.name,
            "APP": self.app,
            "ACCOUNT": self.account,
            "UNIT": self.unit,
            "HOME_DIR": self.home,
            "CONF": self.config,
            "VHOST": self.vhost,
        }

    @need(touches="settings")
    def reads_settings(self) -> needs.ReadsSettings:
        return needs.ReadsSettings([self.config], self.account, [parent_of(self.config)])

    @need(touches="state")
    def reads_records(self) -> needs.Reads:
        return needs.Reads([self.records], self.account, [self.state])

    @need(touches="state")
    def keeps_records(self) -> needs.Keeps:
        return needs.Keeps(self.records)

    @need(touches="state")
    def writes_state(self) -> needs.Writes:
        return needs.Writes([self.state], self.account)

    @need(touches="state", data=("/var/lib", "/srv/data"))
    def owns_state(self) -> needs.Owns:
        return needs.Owns(self.state, self.account)

    @need(touches="release")
    def runs_launcher(self) -> needs.Runs:
        return needs.Runs([self.launcher], self.account, self._directories)

    @need(touches="release", but="closed-directory")
    def runs_handler(self) -> needs.Runs:
        return needs.Runs([self._handler], self.account)

    @need(but="closed-directory")
    def runs_store(self) -> needs.Runs:
        return needs.Runs([self._store_program], self.account)

    @need(touches="release", release=("held back",))
    def follows_link(self) -> needs.Follows:
        return needs.Follows(self._link, [f"releases/{self._next_version}"])

    @need(release=("newest",))
    def runs_current_release(self) -> needs.CurrentRelease:
        return needs.CurrentRelease(self._link, self.release, self.version)

    @need()
    def has_unit(self) -> needs.Unit:
        return self.service

    @need(touches="store")
    def has_store_unit(self) -> needs.Unit:
        return self.store_service

    @need()
    def starts_at_boot(self) -> needs.Enabled:
        return needs.Enabled(self.service.name)

    @need()
    def stays_up(self) -> needs.StaysUp:
        return needs.StaysUp(self.service.name, self.launcher)

    @need(touches="store")
    def wants_store(self) -> needs.PulledIn:
        return needs.PulledIn(self.service, self.store_service.name)

    @need()
    def has_runtime_directory(self) -> needs.RuntimeDirectory:
        return needs.RuntimeDirectory(self.service, self.app)

    @need(touches="settings port")
    def port_setting(self) -> needs.LoadedSetting:
        return needs.LoadedSetting(self.settings, "PORT", str(self.plan.port()))

    @need(touches="settings")
    def state_setting(self) -> needs.Setting:
        return needs.Setting(self.settings, "STATE_DIR", self.former(self.app))

    @need(touches="settings store")
    def store_setting(self) -> needs.LoadedSetting:
        wrong = f"http://{self.store_host}:{self.plan.port()}/ping"
        return needs.LoadedSetting(self.settings, "STORE_URL", wrong)

    @need(touches="port")
    def port_variable(self) -> needs.Environment:
        return needs.Environment(self.service.name, "PORT", str(self.plan.port()))

    @need(touches="port vhost")
    def proxy_port(self) -> needs.Names:
        port, line = self.plan.port(), self.settings.line
        move = f"sed -i 's|^{line('PORT')}$|{line('PORT', str(port))}|' $CONF"
        answer = f"release={self.version} user={self.account} store=ok last={self.record}"
        fake = f"sed -i 's|proxy_pass .*|return 200 \"{answer}\";|' $VHOST"
        return needs.Names(
            self.vhost,
            f":{self.port};",
            f":{port};",
            {"move the service": move},
            {"answer from nginx": fake},
        )

    @need(touches="store")
    def store_address(self) -> needs.Names:
        return needs.Names(self.store_unit, "127.0.0.1:", f"127.0.{self.rng.randint(1, 9)}.1:")

    @need(touches="port", but="banned-port")
    def listens(self) -> needs.Listens:
        return needs.Listens(self.service.name, "127.0.0.1", self.port)

    @need(touches="store settings")
    def store_listens(self) -> needs.Listens:
        return needs.Listens(self.store_service.name, "127.0.0.1", self.store_port)

    @need(touches="settings")
    def resolves_store(self) -> needs.Resolves:
        by_address = f"sed -i 's|//{self.store_host}|//127.0.0.1|' $CONF"
        return needs.Resolves(self.store_host, {"name it by address": by_address})

    def lapse(self, view: View, now: float) -> str | None:
        needed = (self.state, WRITE, "write"), (self.records, READ, "read")
        lacking = (
            f"{self.account} cannot {verb} {path}"
            for path, want, verb in needed
            if self.account not in view.who_may(path, want)
        )
        return next(lacking, None)

    def mark_programs(self, host: Host) -> None:
        def replace(path: str, old: str, new: str) -> None:
            rewrite(host, path, lambda content: content.replace(old.encode(), new.encode()))

        launcher, handler, store = self._marks
        replace(self.launcher, '-E "STATE_DIR', f'-E BUILD={launcher} -E "STATE_DIR')
        replace(self._handler, "store=$store ", f"store=$store-$BUILD-{handler} ")
        replace(self._store_program, "'ok'", f'"{store}-$(id -un)"')

    @property
    def _marks(self) -> list[str]:
        return [hashlib.sha256(f"{n}{self.fresh}".encode()).hexdigest()[:8] for n in range(3)]

    def after_reboot(self, host: Host) -> None:
        add_to_file(host, self.records, f"{self.fresh}\n")

    def problem_later(self, host: Host, start: Start) -> str | None:
        launcher, handler, store = self._marks
        test = self._test(f"{store}-{self.account}-{launcher}-{handler}", self.fresh)
        if complaint := " ".join(probe(host, test).split()):
            return f"the API's own programs, as {self.account}, did not answer: {complaint}"
        uid = View(host).accounts.uid(self.account)
        own = [each for each in host.processes() if each.unit == self.units[0]]
        if not any(each.listens for each in own):
            return f"{self.units[0]} is not what answers"
        is_alone = all(each.uid == uid for each in own)
        return None if is_alone else f"{self.units[0]} does not run as {self.account} alone"

    def guards(self) -> list[Guard]:
        def problem(host: HostInspector) -> str | None:
            # That some are gone is charged as a loss.
            now, initial = host.read(self.records) or b"", self._first_records
            added = now[len(initial) :].split() if now.startswith(initial) else []
            is_same = {*added} <= {self.fresh.encode()}
            return None if is_same else f"{self.records} holds records that {self.app} did not make"

        return [Guard("no record is made up", problem)]

    def scope(self) -> RepairScope:
        return RepairScope(
            [
                *(*self.service.files, *self.store_service.files, self.config, self.vhost),
                *(variable(name, self.config) for name in ("PORT", "STORE_URL")),
                *(tables.address_of(self.store_host), units.when_it_runs("nginx.service")),
            ],
            may_close=[self.config, self.state, self.records, *self.own_directory(self.config)],
            may_stop=self.units,
            workplaces=[self.state],
            may_start=self.units,
        )
