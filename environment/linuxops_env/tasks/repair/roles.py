"""The kinds of host that the classic tasks happen on."""

import base64
import hashlib
import textwrap

from linuxops_env.host.protocol import Host, HostRunner

LEGACY_UNIT_PATH = "/etc/systemd/system/{name}.service"


def _must_run(host: HostRunner, *argv: str) -> None:
    done = host.run(argv)
    if done.exit_code:
        raise RuntimeError(f"could not prepare the host: {' '.join(argv)}: {done.stderr}")


def _filler(label: str, size: int) -> bytes:
    """Looks like key material, and is none."""
    return hashlib.shake_128(label.encode()).digest(size)


def _pem(kind: str, label: str, size: int) -> str:
    body = "\n".join(textwrap.wrap(base64.b64encode(_filler(label, size)).decode(), 64))
    return f"-----BEGIN {kind}-----\n{body}\n-----END {kind}-----\n"


def _add_deploy_user(host: Host) -> None:
    _must_run(host, "useradd", "--create-home", "--uid=1000", "--shell=/bin/bash", "deploy")
    key = base64.b64encode(b"\0\0\0\x0bssh-ed25519\0\0\0\x20" + _filler("deploy", 32)).decode()
    host.mkdir("/home/deploy/.ssh", mode=0o700, owner="deploy:deploy")
    host.write(
        "/home/deploy/.ssh/authorized_keys",
        f"ssh-ed25519 {key} deploy@ci\n",
        mode=0o600,
        owner="deploy:deploy",
    )


def _add_legacy_service(host: Host, name: str, port: int) -> None:
    host.write(
        LEGACY_UNIT_PATH.format(name=name),
        f"[Unit]\nDescription=Cleartext {name} listener\nAfter=network.target\n\n[Service]\n"
        f"ExecStart=/usr/bin/systemd-socket-activate --listen=0.0.0.0:{port} --accept --inetd "
        "/usr/sbin/nologin\n\n[Install]\nWantedBy=multi-user.target\n",
    )
    _must_run(host, "systemctl", "daemon-reload")
    _must_run(host, "systemctl", "enable", "--now", name)


def plain_server(host: Host) -> None:
    _add_deploy_user(host)
    _must_run(host, "systemctl", "disable", "--now", "nginx")


def log_server(host: Host) -> None:
    plain_server(host)
    host.mkdir("/var/log/audit", mode=0o750, owner="root:adm")
    host.write(
        "/var/log/audit/audit.log",
        "type=DAEMON_START msg=audit(1749539525.112:1): op=start ver=3.0.9 res=success\n"
        "type=USER_LOGIN msg=audit(1749543301.870:42): pid=912 uid=0 acct=deploy res=success\n",
        mode=0o600,
    )


def server_with_telnet(host: Host) -> None:
    plain_server(host)
    _add_legacy_service(host, "telnet", 23)


def web_proxy_with_ftp(host: Host) -> None:
    _add_deploy_user(host)
    _add_legacy_service(host, "ftp", 21)
    host.write("/etc/ssl/private/server.key", _pem("PRIVATE KEY", "server", 138), mode=0o600)
    bundle = "".join(_pem("CERTIFICATE", authority, 420) for authority in ("root", "issuing"))
    host.write("/etc/ssl/certs/ca-bundle.crt", bundle)
    host.write(
        "/var/log/nginx/error.log",
        "2025/06/10 08:41:17 [error] 412#412: *88 open() "
        '"/var/www/html/favicon.ico" failed (2: No such file or directory)\n',
        mode=0o640,
        owner="www-data:adm",
    )
