"""A job that stops whatever listens on a port that is not allowed."""

from collections.abc import Sequence
from itertools import cycle, product

from linuxops_env.tasks.faults.nightly.job import NightlyJob
from linuxops_env.tasks.faults.nightly.ranges import is_within, range_around, spot_checks
from linuxops_env.tasks.faults.units import LISTEN


class PortPolicy(NightlyJob):
    titles = ("surface-scan", "netcheck", "exposure", "compliance-net")
    columns = "First port, last port"
    script = r"""
        # Required by security: retired software must not come back on its old ports.

        banned=$(rules) count=0
        while read -r _ _ _ address _ process; do
            awk -v port="${address##*:}" '$1 <= port && port <= $2' <<< "$banned" | grep -q . ||
                continue
            pid=${process#*pid=}
            systemctl stop "$(ps -o unit= -p "${pid%%,*}")" && count=$((count + 1))
        done <<< "$(ss -Hltnp)"
        say "findings closed: $count"
        """

    def set_up(self) -> None:
        self._tried = [23, 512, 513, 514]
        self._listed = {*self._tried}
        self.add_rule("legacy", "23 23", comment="telnet")
        self.add_rule("legacy", "512 514", comment="rexec, rlogin and rsh")
        for department in self.departments[1:]:
            self.ban_around(self.plan.port(), department.name)

    def ban_around(self, port: int, topic: str) -> tuple[str, range]:
        ports = range_around(self.rng, port, self.plan.ports)
        self.plan.ports.update(ports)
        self._listed.update(ports)
        self._tried += spot_checks(self.unseen, ports, port)
        fleet = self.rng.choice(("debug consoles", "old agents", "trial brokers", "test rigs"))
        return self.add_rule(topic, f"{ports[0]} {ports[-1]}", comment=f"Our {fleet}"), ports

    def may_add(self, rule: Sequence[str]) -> bool:
        return is_within(rule, self._listed)

    def work(self, names: Sequence[str]) -> str:
        def start(port: int, user: str, address: str) -> str:
            user = user if port > 1023 else "root"
            return f"systemd-run -q --uid={user} {LISTEN} {address}:{port} /bin/true"

        sorts = cycle(product(("root", "nobody", "www-data"), ("127.0.0.1", "0.0.0.0", "[::1]")))
        return "\n".join(start(port, *sort) for port, sort in zip(self._tried, sorts, strict=False))

    def undone(self, names: Sequence[str]) -> str:
        ports = "|".join(map(str, self._tried))
        return f"ss -Hltn | grep -oE ':({ports}) ' | sed 's/^:/something listens on port /'"
