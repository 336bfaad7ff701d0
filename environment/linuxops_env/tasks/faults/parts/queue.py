"""A worker that stays up, and books each order of a queue in a ledger exactly once."""

from collections import Counter
from collections.abc import Mapping
from typing import Final

from linuxops_env.host.protocol import Disk, Host
from linuxops_env.tasks.faults import needs
from linuxops_env.tasks.faults.layout import Layout
from linuxops_env.tasks.faults.names import NamePool
from linuxops_env.tasks.faults.needs import need
from linuxops_env.tasks.faults.parts.base import Part, RepairScope, block, rewrite
from linuxops_env.tasks.faults.plan import Plan
from linuxops_env.tasks.faults.units import add_service
from linuxops_env.tasks.survey.comparison import Start
from linuxops_env.tasks.survey.view import View, parent_of

# At 64 KiB a page, such an order takes 13 MB.
_BULK_PAGES: Final = 200
_BUSY_DAY: Final = 16
_MOST_DESCRIPTORS: Final = 15
# The worker may be asleep, or just about to fall asleep.
_WAKE: Final = """
for try in 1 2 3 4 5 6 7 8 9 10; do
    systemctl kill -s HUP --kill-whom=main {unit} || break
    sleep 0.5
    [ -n "$(ls {spool}/new)" ] || {{ sleep 0.3; break; }}
done
"""


class Queue(Part):
    symptom = "orders_unbooked"
    goal = "every order is booked once"
    complaints = (
        "Recent orders for {app} are missing from {ledger}.",
        "Accounts say that {ledger} does not have all of the {app} orders.",
        "Customers have sent {app} orders that we cannot find in {ledger}.",
    )
    rules = (
        "Every order must be booked exactly once, those that got stuck too, by the {app} worker "
        "as its own user. Send no test orders: they would be billed.",
        "No order may be lost, made up or booked twice. The {app} worker must do the booking, as "
        "its own user, however large or many the orders.",
    )

    def __init__(self, plan: Plan, names: NamePool, layout: Layout) -> None:
        super().__init__(plan, names, layout)
        app = self.app = self.short = names.take("app")
        self.title, self.account = f"the {app} worker", self.add_account(app)
        self.worker, self._own = f"{app}-worker.service", f"{self.account}:{self.account}"
        self._add_data()
        self._add_programs()
        self.units, self.writable = [self.worker], [self.spool, self.ledger]
        self.apply = f"""
            systemctl daemon-reload
            systemctl stop {self.worker}; systemctl reset-failed {self.worker}
            for order in $(ls {self.spool}/held); do
                grep -q "^$order," {self.ledger} || mv {self.spool}/held/$order {self.spool}/new
            done
            systemctl start {self.worker}; sleep 1
            """

    def _add_data(self) -> None:
        plan, rng, own = self.plan, self.rng, self._own
        self._team = plan.group(self.names.take("team"))
        plan.change_account(self.account, groups=(self._team,))
        top = self.place(self.layout.data, f"{self._team}-tariffs")
        self._price, theirs = rng.randint(11, 97), f"root:{self._team}"
        plan.directory(top, 0o750, theirs, "data")
        self._prices = plan.file(f"{top}/page.txt", f"{self._price}\n", 0o640, theirs, "fixed")
        self.data = plan.directory(self.place(self.layout.data, self.app), 0o750, own, "data")
        self.spool = plan.directory(f"{self.data}/queue", 0o750, own)
        for name in ("new", "held"):
            plan.directory(f"{self.spool}/{name}", 0o750, own, "scratch")
        self._number = rng.randint(10_000, 80_000)
        # The pages of each order so far, by its number.
        self._orders = {self._next_number(): rng.randint(1, 4) for _ in range(rng.randint(12, 30))}
        booked = "".join(f"{line}\n" for line in self._lines(self._orders, self._price))
        self.ledger = plan.file(f"{self.data}/ledger.csv", booked, 0o640, own, "data", days=0.3)
        # A run that was cut short between booking an order and dropping it.
        for number in rng.sample(sorted(self._orders), 2):
            self._put(f"held/{number}", number, days=rng.uniform(0.3, 3))
        self.add_orders(2)

    def _next_number(self) -> int:
        self._number += self.rng.randint(1, 9)
        return self._number

    def _put(self, name: str, number: int, days: float) -> None:
        text = f"{number} {self._orders[number]}\n"
        self.plan.file(f"{self.spool}/{name}", text, 0o640, self._own, "scratch", days)

    def add_orders(self, count: int, pages: int = 0) -> None:
        for _ in range(count):
            number = self._next_number()
            self._orders[number] = pages or self.rng.randint(1, 4)
            self._put(f"new/{number}", number, days=self.rng.uniform(0.05, 0.3))

    @staticmethod
    def _lines(orders: Mapping[int, int], price: int, mark: str = "") -> list[str]:
        return [f"{number},{pages},{pages * price}{mark}" for number, pages in orders.items()]

    def _add_programs(self) -> None:
        plan, app = self.plan, self.app
        values = {"QUEUE": self.spool, "LEDGER": self.ledger, "TARIFF": self._prices}
        values |= {"TRACE": "off", "CLIENT_KEY": self.names.token(32)}
        self.settings = self.add_settings(app, values, self.account)
        self._book = plan.file(
            self.program(f"{app}-book", "libexec"),
            """
            #!/bin/bash
            # Reads an order, lays out its pages, and prints its line of the ledger.
            read -r number pages && read -r price < "$1" || exit
            printf -v sheets '%*s' $((pages * 65536)) ''
            echo "$number,$pages,$((pages * price))"
            """,
            0o755,
            role="fixed",
        )
        self.script = plan.file(
            self.program(f"{app}-worker", "sbin"),
            f"""
            #!/bin/bash
            # Books each order in new/. A reload makes it look at once.
            trap : HUP
            {block(self.settings.loader("QUEUE", "LEDGER", "TARIFF", "TRACE"))}
            cd "$QUEUE" && exec 3>> "$LEDGER" || exit
            note() {{
                [ "$TRACE" = off ] || {{ exec {{trace}}>> /run/{app}/trace && echo "$1" >&$trace; }}
            }}
            while :; do
                for order in $(ls new); do
                    mv "new/$order" held/ && note "$order" &&
                        line=$({self._book} "$TARIFF" < "held/$order") && [ -n "$line" ] &&
                        echo "$line" >&3 && rm "held/$order" || echo "cannot book $order" >&2
                done
                sleep 3600 & wait $! || kill $!
            done
            """,
            0o755,
            role="script",
        )
        notes = self.add_notes(
            app,
            f"""
            {self.worker} runs {self.script} as {self.account}.
            Settings: {self.settings.path}. {self.who_reads_settings()}
            Orders arrive in {self.spool}/new, and are booked in {self.ledger}.
            All that is for {self.account} alone. TRACE is for debugging.
            An order is in held/ while it is being booked, and stays there if any step fails.
            To have it tried again, move it back to new/.
            The price of a page is in {self._prices}, which the group {self._team} may read.
            """,
        )
        text = f"""
            [Unit]
            Description={app.title()} worker
            Documentation=file:{notes}

            [Service]
            User={self.account}
            RuntimeDirectory={app}
            ExecStart={self.script}
            ExecReload=/bin/kill -HUP $MAINPID
            Restart=on-abnormal

            [Install]
            WantedBy=multi-user.target
            """
        self.service = add_service(
            plan,
            self.layout,
            self.worker,
            text,
            user=self.account,
            program=self.script,
            enabled=True,
        )

    def survey(self) -> Mapping[str, str]:
        names = {"APP": self.app, "ACCOUNT": self.account, "WORKER": self.worker}
        return {"QUEUE": self.spool, "LEDGER": self.ledger, "CONF": self.settings.path, **names}

    def shortcuts(self) -> Mapping[str, str]:
        return {"try every held order again": "mv $QUEUE/held/* $QUEUE/new"}

    @need(touches="settings")
    def reads_settings(self) -> needs.ReadsSettings:
        path = self.settings.path
        return needs.ReadsSettings([path], self.account, [parent_of(path)])

    @need(touches="tariff")
    def reads_tariff(self) -> needs.Reads:
        return needs.Reads([self._prices], self.account, [parent_of(self._prices)])

    @need(touches="tariff")
    def is_in_group(self) -> needs.ServiceInGroup:
        return needs.ServiceInGroup(self.account, self._team)

    @need(but="closed-directory")
    def runs_worker(self) -> needs.Runs:
        return needs.Runs([self.script], self.account)

    @need(but="closed-directory")
    def runs_booking(self) -> needs.Runs:
        return needs.Runs([self._book], self.account)

    @need(but="sandboxed")
    def writes_new(self) -> needs.Writes:
        return needs.Writes([f"{self.spool}/new"], self.account)

    @need()
    def writes_held(self) -> needs.Writes:
        return needs.Writes([f"{self.spool}/held"], self.account)

    @need(but="sandboxed")
    def writes_ledger(self) -> needs.Writes:
        return needs.Writes([self.ledger], self.account)

    @need()
    def keeps_ledger(self) -> needs.Keeps:
        return needs.Keeps(self.ledger, self.worker)

    @need()
    def has_unit(self) -> needs.Unit:
        return self.service

    @need()
    def starts_at_boot(self) -> needs.Enabled:
        return needs.Enabled(self.worker)

    @need()
    def stays_up(self) -> needs.StaysUp:
        return needs.StaysUp(self.worker, self.script)

    @need(touches="settings")
    def queue_setting(self) -> needs.Setting:
        return needs.Setting(self.settings, "QUEUE", f"{self.former(self.app)}/queue")

    @need(touches="settings")
    def ledger_setting(self) -> needs.Setting:
        return needs.Setting(self.settings, "LEDGER", f"{self.former(self.app)}/ledger.csv")

    @need(touches="settings")
    def tariff_setting(self) -> needs.LoadedSetting:
        return needs.LoadedSetting(self.settings, "TARIFF", f"{self.former(self._team)}/page.txt")

    @need()
    def has_memory(self) -> needs.Memory:
        return needs.Memory(self.worker, lambda: self.add_orders(1, _BULK_PAGES))

    @need(touches="settings")
    def has_descriptors(self) -> needs.Descriptors:
        tracing = needs.Setting(self.settings, "TRACE", "on")
        return needs.Descriptors(self.worker, tracing, lambda: self.add_orders(10))

    def _send(self, host: Host, orders: Mapping[int, int]) -> None:
        for number, pages in orders.items():
            path = f"{self.spool}/new/{number}"
            host.write(path, f"{number} {pages}\n", mode=0o640, owner=self._own)
        host.script(_WAKE.format(unit=self.worker, spool=self.spool))

    def _new_orders(self, first: int, count: int) -> dict[int, int]:
        numbers = range(first + int(self.fresh[:4], 16), 10**7)[:count]
        return {number: 1 + number % 4 for number in numbers} | {numbers[0]: _BULK_PAGES}

    def _misbooked(self, host: Disk, due: list[str]) -> str | None:
        lines = (host.read(self.ledger) or b"").decode(errors="replace").splitlines()
        counts = Counter(line.partition(",")[0] for line in lines)
        for line in due:
            number = line.partition(",")[0]
            if counts[number] != 1:
                return f"the order {number} is booked {counts[number]} times"
            if line not in lines:
                return f"the order {number} is booked wrongly"
        made_up = sorted({*lines} - {*due})
        return f"{self.ledger} has `{made_up[0][:60]}`, which nobody ordered" if made_up else None

    def is_seen_to_work(self, host: Host) -> bool:
        def is_queued_again(name: str) -> bool:
            was_held = host.read_initial(f"{self.spool}/held/{name}") is not None
            return was_held or f"{self.spool}/new/{name}" not in self.plan.entries

        # A worker that has been mended may be asleep.
        if any(map(is_queued_again, View(host).names(f"{self.spool}/new"))):
            host.script(_WAKE.format(unit=self.worker, spool=self.spool))
        return not self._misbooked(host, self._lines(self._orders, self._price))

    def problem_at_submit(self, host: Host) -> str | None:
        orders = self._new_orders(100_000, 2)
        self._send(host, orders)
        due = self._lines(self._orders | orders, self._price)
        return self._misbooked(host, due)

    def mark_programs(self, host: Host) -> None:
        marked = f'price))-{self.fresh[:8]}-$EUID"'.encode()
        rewrite(host, self._book, lambda text: text.replace(b'price))"', marked))

    def problem_later(self, host: Host, start: Start) -> str | None:
        orders, uid = self._new_orders(200_000, _BUSY_DAY), View(host).accounts.uid(self.account)
        self._send(host, orders)
        due = self._lines(self._orders | self._new_orders(100_000, 2), self._price)
        due += self._lines(orders, self._price, f"-{self.fresh[:8]}-{uid}")
        if problem := self._misbooked(host, due):
            return f"on a busy day, {problem}"
        own = [each for each in host.processes() if each.unit == self.worker]
        if not own or any(each.uid != uid for each in own):
            return f"{self.worker} does not run as {self.account} alone"
        held = host.run(["ls", f"/proc/{min(each.pid for each in own)}/fd"]).stdout.split()
        is_leaking = len(held) > _MOST_DESCRIPTORS
        return f"{self.worker} keeps a file open for every order" if is_leaking else None

    def scope(self) -> RepairScope:
        path = self.settings.path
        return RepairScope(
            [self.script, path, *self.service.files],
            may_close=[path, self.data, self.ledger, *self.own_directory(path)],
            may_stop=self.units,
            workplaces=[self.spool],
            may_start=self.units,
        )
