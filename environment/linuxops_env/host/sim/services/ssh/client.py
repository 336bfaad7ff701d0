"""The client's side of a connection, as far as a successful login."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Final

from linuxops_env.host.formats.accounts import parse_id
from linuxops_env.host.formats.sshd_keywords import keywords
from linuxops_env.host.sim.kernel.connecting import acceptor_of
from linuxops_env.host.sim.kernel.files import decode
from linuxops_env.host.sim.kernel.network import Connection
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.records import ProcessRecord
from linuxops_env.host.sim.kernel.resolver import resolve_to_dial
from linuxops_env.host.sim.services.ssh import daemon, key_files, known_hosts
from linuxops_env.host.sim.services.ssh.client_config import ClientConfig
from linuxops_env.host.sim.services.ssh.config_syntax import LOG_LEVELS, FatalError, in_list
from linuxops_env.host.sim.services.ssh.key_formats import PublicKey
from linuxops_env.host.sim.services.ssh.logins import DisconnectedError, Login

LOGIN_WORK: Final = 600
_USUAL_KEYS: Final = [f"~/.ssh/id_{kind}" for kind in ("rsa", "ecdsa", "ed25519")]
_USUAL_METHODS: Final = "publickey,keyboard-interactive,password"
_PREFERENCE: Final = ("ED25519", "ECDSA", "RSA")
_NEGOTIATED: Final = {"kexalgorithms": "key exchange method", "ciphers": "cipher"}
_REFUSED: Final = "Host key verification failed."


def reach(process: Process, host: str, port: int, family: str = "any") -> Connection:
    addresses = resolve_to_dial(process.files, host)
    failure = f"Could not resolve hostname {host}: Temporary failure in name resolution"
    for address in addresses:
        try:
            if family in ("any", "inet6" if ":" in address else "inet"):
                return process.machine.network.connect(address, port)
        except OSError as error:
            failure = f"connect to host {host} port {port}: {error.strerror}"
    raise FatalError(f"ssh: {failure}")


def greet(
    process: Process, connection: Connection, config: ClientConfig | None = None
) -> tuple[daemon.Sshd, ProcessRecord, list[PublicKey]]:
    """The server and its keys, which it reads afresh for each connection."""
    record = acceptor_of(connection)
    if record is None or record.stopped or not isinstance(server := record.behaviour, daemon.Sshd):
        process.unsupported("speaking SSH to another kind of server")
    machine, log = connection.machine, server.log(connection.machine, record)
    machine.budget.spend(LOGIN_WORK)
    try:
        daemon.check_host(machine, machine.files, log.settings, lambda line: None)
    except FatalError as error:
        log(str(error), "FATAL")
        raise FatalError(
            "kex_exchange_identification: read: Connection reset by peer\r\n"
            f"Connection reset by {connection.address} port {connection.port}"
        ) from None
    for keyword, subject in _NEGOTIATED.items():
        offer = log.settings.one(keyword)
        ours = config[keyword] if config else keywords()[keyword].default
        if set(offer.split(",")).isdisjoint(ours.split(",")):
            raise FatalError(
                f"Unable to negotiate with {connection.address} port {connection.port}: "
                f"no matching {subject} found. Their offer: {offer}"
            )
    return server, record, daemon.host_keys(machine.files, log.settings, lambda line: None)


class Client:
    def __init__(self, process: Process, config: ClientConfig, identities: list[str]) -> None:
        self.process, self.config, self.identities = process, config, identities
        self._key_changed = False

    def say(self, message: str, level: str = "ERROR") -> None:
        if self.shows(level):
            self.process.write(
                f"debug1: {message}\r\n" if level == "DEBUG" else f"{message}\r\n", 2
            )

    def shows(self, level: str) -> bool:
        return LOG_LEVELS.index(level) <= LOG_LEVELS.index(self.config["loglevel"])

    @property
    def environment(self) -> dict[str, str]:
        budget, patterns = self.process.machine.budget, ",".join(self.config.all("sendenv"))
        given = (entry.partition("=") for entry in self.config.all("setenv"))
        sent = {k: v for k, v in self.process.env.items() if in_list(budget, patterns, k)}
        return sent | {name: value for name, _, value in given}

    def connect(self) -> Connection:
        """This and `log_in` raise FatalError with what ssh says last."""
        config, port = self.config, int(self.config["port"])
        config.refuse_unmodelled()
        self.say(f"Connecting to {config.host} port {port}.", "DEBUG")
        connection = reach(self.process, config.host, port, config["addressfamily"])
        self.say("Connection established.", "DEBUG")
        return connection

    def log_in(self, connection: Connection) -> Login:
        config, port = self.config, int(self.config["port"])
        server, record, keys = greet(self.process, connection, config)
        login = Login(self.process, server, record, connection, config.user)
        if not self._trusts(keys):
            login.log(f"Connection closed by {login.peer} [preauth]")
            raise FatalError(_REFUSED)
        self._show(login.begin())
        place = f"{connection.address} port {port}"
        try:
            method = self._authenticate(login)
        except DisconnectedError as ending:
            self._show(ending.notice)
            if ending.reason:
                self.say(f"Received disconnect from {place}:2: {ending.reason}")
            self.say(
                f"{'Disconnected from' if ending.reason else 'Connection closed by'} {place}",
                "INFO",
            )
            raise FatalError("") from None
        if not login.admitted:
            login.abandon()
            methods = ",".join(login.methods)
            raise FatalError(f"{config.user}@{config.host}: Permission denied ({methods}).")
        self.say(
            f'Authenticated to {config.host} ([{connection.address}]:{port}) using "{method}".',
            "VERBOSE",
        )
        return login

    def _show(self, text: str) -> None:
        if self.shows("INFO"):
            self.process.write(text, 2)

    def _trusts(self, offered: list[PublicKey]) -> bool:
        config, files = self.config, self.process.files
        if config["nohostauthenticationforlocalhost"] == "yes":
            return True
        label = config["hostkeyalias"] or known_hosts.host_label(config.host, int(config["port"]))
        own = [config.path(path) for path in config["userknownhostsfile"].split()]
        paths = (*own, *config["globalknownhostsfile"].split())
        known = [entry for path in paths for entry in known_hosts.keys_of(files, path, label)]
        familiar = {entry.key.label for entry in known}
        key = min(offered, key=lambda k: (k.label not in familiar, _PREFERENCE.index(k.label)))
        self.say(f"Server host key: {key.type} {key.fingerprint}", "DEBUG")
        strictness = config["stricthostkeychecking"]
        if any(entry.key.blob == key.blob for entry in known):
            return True
        if known:
            self._warn_of_change(label, key, known[-1], own[0])
            return strictness == "no"
        if strictness == "yes":
            self.say(
                f"No {key.label} host key is known for {label} "
                "and you have requested strict checking."
            )
        if strictness in ("yes", "ask"):
            return False
        line = known_hosts.new_line(
            self.process.machine, label, key, config["hashknownhosts"] == "yes"
        )
        try:
            if own[0].startswith(directory := config.path("~/.ssh/")):
                with suppress(FileExistsError):
                    files.mkdir(directory, 0o700)
            files.append(own[0], line, mode=0o600)
        except OSError:
            self.say(f"Failed to add the host to the list of known hosts ({own[0]}).", "INFO")
        else:
            self.say(
                f"Warning: Permanently added '{label}' ({key.label}) to the list of known hosts.",
                "INFO",
            )
        return True

    def _warn_of_change(
        self, label: str, key: PublicKey, old: known_hosts.KnownKey, own: str
    ) -> None:
        self._key_changed = True
        ending = f"Host key for {label} has changed and you have requested strict checking."
        if self.config["stricthostkeychecking"] == "no":
            ending = "Password authentication is disabled to avoid man-in-the-middle attacks."
        for line in (
            *key_files.alarm("@    WARNING: REMOTE HOST IDENTIFICATION HAS CHANGED!     @"),
            "IT IS POSSIBLE THAT SOMEONE IS DOING SOMETHING NASTY!",
            "Someone could be eavesdropping on you right now (man-in-the-middle attack)!",
            "It is also possible that a host key has just been changed.",
            f"The fingerprint for the {key.label} key sent by the remote host is\n"
            f"{key.fingerprint}.",
            "Please contact your system administrator.",
            f"Add correct host key in {own} to get rid of this message.",
            f"Offending {old.key.label} key in {old.path}:{old.number}",
            "  remove with:",
            f'  ssh-keygen -f "{old.path}" -R "{label}"',
            ending,
        ):
            self.say(line)

    def _authenticate(self, login: Login) -> str:
        """Gives the last method that was passed."""
        config = self.config
        if login.try_nothing():
            return "none"
        keys, passed = self._keys(), ""
        wanted = (config["preferredauthentications"] or _USUAL_METHODS).split(",")
        if config["pubkeyauthentication"] == "no":
            wanted = [method for method in wanted if method != "publickey"]
        if (
            config["batchmode"] == "yes"
            or config["passwordauthentication"] == "no"
            or self._key_changed
        ):
            wanted = [method for method in wanted if method == "publickey"]
        while not login.admitted and (
            method := next((m for m in wanted if m in login.methods), None)
        ):
            self.say(f"Authentications that can continue: {','.join(login.methods)}", "DEBUG")
            self.say(f"Next authentication method: {method}", "DEBUG")
            if method == "keyboard-interactive" and self._has_askpass:
                self.process.unsupported("keyboard-interactive authentication")
            by_key = method == "publickey" and any(self._offer(login, *key) for key in keys)
            if by_key or (method == "password" and self._ask_for_password(login)):
                passed = method
            else:
                wanted = [other for other in wanted if other != method]
        return passed

    def _keys(self) -> Iterator[tuple[str, PublicKey | None]]:
        listed = self.identities + self.config.all("identityfile")
        for path in map(self.config.path, listed or _USUAL_KEYS):
            if self.process.files.find(path):
                yield path, key_files.read_public(self.process.files, path)

    def _offer(self, login: Login, path: str, public: PublicKey | None) -> bool:
        if public is not None:
            self.say(f"Offering public key: {path} {public.label} {public.fingerprint}", "DEBUG")
            if not login.knows(public):
                return False
            self.say(f"Server accepts key: {path} {public.label} {public.fingerprint}", "DEBUG")
        try:
            key = key_files.read_private(self.process.files, path, self.say)
            if key.locked and self.config["batchmode"] == "no":
                passphrase = self._ask(f"Enter passphrase for key '{path}': ")
                key = key_files.read_private(self.process.files, path, self.say, passphrase)
        except key_files.BadKeyError as error:
            self.say(f'Load key "{path}": {error}')
            return False
        if public is not None and public.blob != key.public.blob:
            self.say(f"identity_sign: private key {path} contents do not match public")
            return False
        return not key.locked and login.prove(key.public)

    @property
    def _has_askpass(self) -> bool:
        env = self.process.env
        return "SSH_ASKPASS" in env and (
            "DISPLAY" in env or env.get("SSH_ASKPASS_REQUIRE") == "force"
        )

    def _ask(self, prompt: str) -> str:
        """With no terminal, only an askpass program can answer."""
        if self._has_askpass:
            with suppress(OSError):
                answer = self.process.capture([self.process.env["SSH_ASKPASS"], prompt]).stdout
                return decode(answer).partition("\n")[0]
        return ""

    def _ask_for_password(self, login: Login) -> bool:
        for attempt in range(parse_id(self.config["numberofpasswordprompts"]) or 0):
            if attempt:
                self.say("Permission denied, please try again.")
            password = self._ask(f"{self.config.user}@{self.config.host}'s password: ")
            if login.try_password(password, counted=bool(attempt or password)):
                return True
        return False
