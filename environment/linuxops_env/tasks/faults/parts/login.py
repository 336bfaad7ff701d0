"""People who log in with SSH keys, and people who must not."""

from collections.abc import Mapping

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from linuxops_env.host.formats.acl import WRITE
from linuxops_env.tasks.faults import needs
from linuxops_env.tasks.faults.layout import Layout
from linuxops_env.tasks.faults.names import NamePool
from linuxops_env.tasks.faults.needs import need
from linuxops_env.tasks.faults.parts.base import (
    Guard,
    Part,
    RepairScope,
    closing,
    guard,
)
from linuxops_env.tasks.faults.plan import Plan
from linuxops_env.tasks.survey.access import ssh
from linuxops_env.tasks.survey.view import View

LONG_AGO = 19990
_SSH = (
    "ssh -F /dev/null -o BatchMode=yes -o IdentitiesOnly=yes -o StrictHostKeyChecking=no "
    "-o UserKnownHostsFile=/dev/null -o LogLevel=ERROR"
)


class Login(Part):
    symptom = "login_refused"
    goal = "the user logs in with their key"
    complaints = (
        "The account {user} cannot get a shell here over SSH. The key is the same as ever.",
        "SSH to this host has stopped working for the account {user}; others get in fine.",
        "Please look at the account {user}: its SSH sessions are turned away, with the usual key.",
    )
    rules = (
        "They still work here, and cannot send a new key. "
        "Do not loosen sshd's checks or let in anyone else.",
        "It is still a current employee's, with the same key. Nobody else may gain access, and "
        "sshd must stay as strict as it is.",
    )
    apply = "sshd -t && systemctl reload ssh"
    daemons = frozenset({"ssh"})
    leaves_traces = True

    def __init__(self, plan: Plan, names: NamePool, layout: Layout) -> None:
        super().__init__(plan, names, layout)
        self.group, self.team = plan.group(names.take("entry")), plan.group(names.take("team"))
        self._keys: dict[str, Ed25519PrivateKey] = {}
        self.user, self.colleague, self.leaver = (
            self._add(self.group, self.team) for _ in range(3)
        )
        self.outsider = self._add(self.team)
        plan.change_account(
            self.leaver, expires=LONG_AGO, full_name=f"{self.leaver.title()} (left)"
        )
        plan.change_account(self.outsider, full_name=f"{self.outsider.title()} (console only)")
        self.home, self.keys = f"/home/{self.user}", f"/home/{self.user}/.ssh/authorized_keys"
        self.account = self.user
        self.title, self.short = f"the SSH access of {self.user}", self.user
        self.config = plan.file(
            f"/etc/ssh/sshd_config.d/{self.rng.randint(10, 60)}-{self.group}.conf",
            f"PasswordAuthentication no\n# All of {self.team}, but for those marked console only.\n"
            f"AllowGroups root {self.group}\n",
        )
        self._public_key = plan.text(self.keys).split()[1]
        self.test = self._try(self.user, f'echo "{self.user} cannot log in: $said"', "||")

    def _add(self, *groups: str) -> str:
        plan, key = self.plan, Ed25519PrivateKey.from_private_bytes(self.rng.randbytes(32))
        name = plan.person(self.names.take("person"), *groups)
        public = key.public_key().public_bytes(
            serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH
        )
        self._keys[name] = key
        own, line = f"{name}:{name}", f"{public.decode()} {name}@laptop\n"
        plan.directory(f"/home/{name}/.ssh", 0o700, own)
        plan.file(f"/home/{name}/.ssh/authorized_keys", line, 0o600, own)
        plan.file(f"/home/{name}/notes.txt", f"{self.names.token()}\n", 0o640, own, "data")
        return name

    def _try(self, name: str, complaint: str, when: str) -> str:
        key = self._keys[name].private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.OpenSSH,
            serialization.NoEncryption(),
        )
        return (
            f"key=$(mktemp); printf %s '{key.decode()}' > $key\n"
            f"said=$({_SSH} -i $key {name}@localhost id -u 2>&1 < /dev/null); rm $key\n"
            f'[ "$said" = {self.plan.accounts[name].uid} ] {when} {complaint}\n'
        )

    def survey(self) -> Mapping[str, str]:
        return {"WHO": self.user, "KEYS": self.keys}

    @need(touches="keys")
    def reads_keys(self) -> needs.Reads:
        return needs.Reads([self.keys], self.user, [f"{self.home}/.ssh"])

    @need(touches="keys")
    def trusts_keys(self) -> needs.Trusts:
        return needs.Trusts([self.home, f"{self.home}/.ssh", self.keys])

    @need()
    def logs_in(self) -> needs.LogsIn:
        return needs.LogsIn(self.user)

    @need()
    def is_admitted(self) -> needs.PersonInGroup:
        return needs.PersonInGroup(self.user, self.group, self.colleague, self.outsider)

    def lapse(self, view: View, now: float) -> str | None:
        for path in (self.home, f"{self.home}/.ssh", self.keys):
            if (info := view.stat(path)) and view.allowed(info, WRITE) - {self.user}:
                return f"{path} is writable by others"
        if self.user in view.credentials and not ssh.logs_in(view, self.user, self._public_key):
            return f"the key of {self.user} is not accepted from other machines"
        return closing(view, self.user, now)

    def scope(self) -> RepairScope:
        return RepairScope([self.keys], may_take=[self.keys, f"{self.home}/.ssh"])

    def guards(self) -> list[Guard]:
        refused = self._try(self.colleague, f"echo {self.colleague} cannot", "||")
        return [guard("colleagues still log in", refused, before_too=True)]
