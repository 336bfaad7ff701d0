"""The nginx command line."""

from contextlib import suppress
from typing import Final, NoReturn

from linuxops_env.host.formats.accounts import parse_id
from linuxops_env.host.formats.nginx_syntax import ConfigError, UnmodelledError, reason
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.routines import ProgramExit
from linuxops_env.host.sim.programs.network.tls import OPENSSL_VERSION
from linuxops_env.host.sim.services.nginx import logs, master
from linuxops_env.host.sim.services.nginx.config import (
    DEFAULT_PATH,
    VERSION,
    Config,
    from_prefix,
)
from linuxops_env.host.sim.services.nginx.descriptors import check_limit
from linuxops_env.host.sim.services.nginx.loading import load

_SIGNALS: Final = {"reload": 1, "quit": 3, "reopen": 10, "stop": 15}
_VALUES: Final = {
    "c": "file name", "e": "file name", "g": "parameter", "p": "directory name", "s": "parameter"
}  # fmt: skip
_MODULES: Final = """
compat debug pcre-jit http_ssl_module http_stub_status_module http_realip_module
http_auth_request_module http_v2_module http_dav_module http_slice_module threads
http_addition_module http_flv_module http_gunzip_module http_gzip_static_module http_mp4_module
http_random_index_module http_secure_link_module http_sub_module mail_ssl_module stream_ssl_module
stream_ssl_preread_module stream_realip_module http_geoip_module=dynamic
http_image_filter_module=dynamic http_perl_module=dynamic http_xslt_module=dynamic mail=dynamic
stream=dynamic stream_geoip_module=dynamic
"""
_BUILD: Final = (
    "--prefix=/usr/share/nginx --conf-path=/etc/nginx/nginx.conf "
    "--http-log-path=/var/log/nginx/access.log --error-log-path=stderr "
    "--lock-path=/var/lock/nginx.lock --pid-path=/run/nginx.pid "
    "--modules-path=/usr/lib/nginx/modules --http-client-body-temp-path=/var/lib/nginx/body "
    + "".join(
        f"--http-{name}-temp-path=/var/lib/nginx/{name} "
        for name in ("fastcgi", "proxy", "scgi", "uwsgi")
    )
    + " ".join(f"--with-{name}" for name in _MODULES.split())
)
_USAGE: Final = """Usage: nginx [-?hvVtTq] [-s signal] [-p prefix]
             [-e filename] [-c filename] [-g directives]

Options:
  -v, -V        print the version; -V adds how it was built
  -t, -T        check the configuration; -T also prints its files
  -q            say nothing unless the check fails
  -s signal     tell the master process to stop, quit, reopen or reload
  -c filename   read this file in place of /etc/nginx/nginx.conf
  -g directives read these before the file
"""


def _parse(process: Process) -> dict[str, str]:
    options, pending = {}, process.args[::-1]
    while pending:
        arg = pending.pop()
        if not arg.startswith("-"):
            process.die(f'invalid option: "{arg}"')
        for at, letter in enumerate(arg[1:], 2):
            if letter in "ep":
                process.unsupported(f"option -{letter}")
            if letter in _VALUES:
                if not arg[at:] and not pending:
                    process.die(f'option "-{letter}" requires {_VALUES[letter]}')
                options[letter] = arg[at:] or pending.pop()
                break
            if letter not in "?hvVtTq":
                process.die(f'invalid option: "{letter}"')
            options[letter] = ""
    if options.get("s", "stop") not in _SIGNALS:
        process.die(f'invalid option: "-s {options["s"]}"')
    return options


class _Run:
    def __init__(self, process: Process, options: dict[str, str]) -> None:
        self.process, self.machine, self.options = process, process.machine, options
        self.path = from_prefix(options.get("c", DEFAULT_PATH))
        self.pid = process.pid

    def say(self, message: str, level: str = "warn") -> None:
        """Until the error log is open, its lines go to standard error."""
        self.process.write(logs.error_line(self.process.now, self.pid, level, message), 2)

    def fail(self, message: str, level: str) -> NoReturn:
        self.say(message, level)
        raise ProgramExit(1)

    def shout(self, config: Config, message: str, level: str = "emerg") -> None:
        """To the error log, and more briefly to standard error."""
        targets = list(logs.error_targets(config.main, level))
        if targets or level == "emerg":
            self.process.warn(f"[{level}] {message}")
        line = logs.error_line(self.process.now, self.pid, level, message)
        for target in targets:
            if from_prefix(target) in config.log_paths:
                with suppress(OSError):
                    self.process.files.append(from_prefix(target), line)

    def _check_limit(self, config: Config) -> None:
        if warning := check_limit(self.machine, self.process.record, config):
            self.shout(config, warning, "warn")

    def load(self) -> Config:
        try:
            return load(self.process.files, self.path, self.options.get("g", ""), self.say)
        except UnmodelledError as error:
            self.process.unsupported(str(error))

    def test(self) -> int:
        process, loud = self.process, "q" not in self.options
        opened = None
        try:
            config = self.load()
            if loud:
                process.warn(f"the configuration file {self.path} syntax is ok")
            master.check_complete(config)
            master.write_pid(process.files, config, None)
            master.create_files(self.machine, process.files, config)
            opened = config
            self._check_limit(config)
            master.ports_in_use(self.machine, process.files, config)
        except ConfigError as error:
            if opened is None:
                self.say(str(error), "emerg")
            else:
                self.shout(opened, str(error))
            process.die(f"configuration file {self.path} test failed")
        if loud:
            process.warn(f"configuration file {self.path} test is successful")
        for path, text in config.sources.items() if "T" in self.options else ():
            process.print(f"# configuration file {path}:\n{text}")
        return 0

    def signal(self, config: Config, number: int) -> int:
        self.say("signal process started", "notice")
        try:
            text = self.process.files.read_text(config.pid_path).rstrip("\r\n")
        except OSError as error:
            self.fail(f'open() "{config.pid_path}" failed {reason(error)}', "error")
        pid = parse_id(text)
        if pid is None:
            self.fail(f'invalid PID number "{text[:20]}" in "{config.pid_path}"', "error")
        record = self.machine.processes.get(pid)
        if record is None or self.process.cred.uid not in (0, record.cred.uid):
            cause = "1: Operation not permitted" if record else "3: No such process"
            self.fail(f"kill({pid}, {number}) failed ({cause})", "alert")
        self.machine.processes.signal(pid, number)
        return 0

    def start(self, config: Config) -> int:
        process, machine = self.process, self.machine
        master.check_complete(config)
        master.create_files(machine, process.files, config)
        try:
            self._check_limit(config)
            self._await_ports(config)
            master.write_pid(process.files, config, None)
        except ConfigError as error:
            self.shout(config, str(error))
            return 1
        daemon = master.Master(config, self.options.get("g", ""))
        title = [" ".join(["nginx: master process", process.path, *process.args])]
        detaches = config.main.flag("daemon", True)
        pid = (process.fork_daemon if detaches else process.become_daemon)(daemon, argv=title)
        machine.processes.update(pid, cred=process.cred)
        with suppress(ConfigError):
            master.write_pid(process.files.like(process.cred, umask=0), config, pid)
        daemon.take_over(machine, pid)
        if not detaches:
            process.stay()
        return 0

    def _await_ports(self, config: Config) -> None:
        for _ in range(master.BIND_TRIES):
            complaints = master.ports_in_use(self.machine, self.process.files, config)
            if not complaints:
                return
            for complaint in complaints:
                self.shout(config, complaint)
            self.process.sleep(0.5)
        raise ConfigError(master.STILL_NOT_BOUND)


@command("/usr/sbin/nginx")
def nginx(process: Process) -> int:
    options = _parse(process)
    testing = "t" in options or "T" in options
    if not options.keys().isdisjoint("?hvV"):
        process.eprint(f"nginx version: nginx/{VERSION}")
        if "h" in options or "?" in options:
            process.eprint(_USAGE)
        if "V" in options:
            process.eprint(f"built with {OPENSSL_VERSION}\nTLS SNI support enabled")
            process.eprint(f"configure arguments: {_BUILD}")
        if not testing:
            return 0
    run = _Run(process, options)
    if testing:
        return run.test()
    try:
        config = run.load()
        return run.signal(config, _SIGNALS[options["s"]]) if "s" in options else run.start(config)
    except ConfigError as error:
        run.fail(str(error), "emerg")
