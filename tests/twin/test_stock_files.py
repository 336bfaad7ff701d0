"""The stock files are the same on both back ends, but for comments and the code of scripts."""

import re

import pytest

from linuxops_env.host.backends import Platform

UNITS = "nginx.service ssh.s* cron.service rsyslog.service syslog.socket logrotate.*"
LISTING = rf"""
    cd /lib/systemd/system
    find /etc /root /usr/lib/os-release /usr/lib/sysctl.d $(realpath {UNITS}) \
      \( -path /etc/ssl/certs -o -path /etc/alternatives \) -prune -o -printf '%p\t%y %m %u:%g %l\n'
    """
# These come from how a twin is built and started.
OF_THE_TWIN = re.compile("/etc/(hostname|machine-id|resolv.conf|dpkg/dpkg.cfg.d/99mmdebstrap)$")
# Secrets, the host's own state, and short stand-ins for long tables and for other programs' code.
OWN_CONTENT = re.compile(
    r"shadow|/etc/(passwd|group)-|ssh_host_|/etc/(fstab|motd|mime.types|ca-certificates.conf)"
    r"|README|moduli|koi-|win-utf|trusted.gpg.d|ld.so.cache|gawk|git-prompt|gprofng|libnet"
    r"|sitecustomize|logcheck|/etc/sv/|namespace.init"
)
SCRIPT = re.compile(r"init.d/|cron.daily/\w|profile$|bashrc$|bash_logout|rsyslog-rotate")
COMMENT = re.compile(r"\s*(#|//|$)")
COMMENTED_SETTING = re.compile(
    r"#[A-Za-z][\w.]* ?=.*|# [A-Z_]+=.*|#[A-Z][A-Za-z_]+\s+\S+|#(module|input)\(.*"
    r"|\s*#\s*[a-z_]+ +\S+( \S+)?;|# (auth|account) .* pam_\w+\.so.*|#(dateext|compress)"
)
SETTING_OF_A_SCRIPT = re.compile(
    r"### .* INIT INFO|# (Provides|(Required|Should|Default)-St\w+|Short-Description):.*"
    r'|HIST\w+=.*|#umask \d+|\s*PATH="/usr/local.*'
)


def listing(host):
    rows = (line.split("\t") for line in host.script(LISTING).stdout.splitlines())
    return {path: kind for path, kind in rows if not OF_THE_TWIN.match(path)}


def is_setting(path, line):
    if SCRIPT.search(path):
        return SETTING_OF_A_SCRIPT.fullmatch(line)
    return not COMMENT.match(line) or COMMENTED_SETTING.fullmatch(line)


def settings(host, path):
    lines = host.read(path).decode().split("\n")
    if path.endswith("openssl.cnf"):
        lines = [re.sub(r"(?<=[^\s#])\s+#.*", "", line) for line in lines]
    return len(lines), [(n, line) for n, line in enumerate(lines, 1) if is_setting(path, line)]


@pytest.fixture
def simulated():
    host = Platform("sim").open()
    yield host
    host.close()


def test_the_same_files_hold_the_same_settings_on_the_same_lines(real, simulated):
    found = listing(real)
    assert listing(simulated) == found
    paths = [p for p, kind in found.items() if kind[0] == "f" and not OWN_CONTENT.search(p)]
    assert len(paths) > 150
    assert {p: settings(simulated, p) for p in paths} == {p: settings(real, p) for p in paths}
