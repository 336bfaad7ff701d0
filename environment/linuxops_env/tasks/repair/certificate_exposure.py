"""A live web proxy's TLS key and configuration are exposed."""

from linuxops_env.models import TaskInfo
from linuxops_env.tasks.repair import policies, roles
from linuxops_env.tasks.repair.checks import FilePolicy
from linuxops_env.tasks.repair.hardening import NGINX_TRAP, SSHD_TRAP, ExposedFile, Hardening
from linuxops_env.tasks.repair.hardening_solutions import Exposure

TASK = Hardening(
    info=TaskInfo(
        task_id="certificate_exposure",
        family="repair",
        difficulty="hard",
        description="Secure a live web proxy's TLS key, configuration and log with no downtime.",
        max_steps=12,
    ),
    incident="tls_key_exposed",
    role=roles.web_proxy_with_ftp,
    host_names=("web-proxy-01", "edge-01", "ingress-01"),
    openings=(
        "A rushed certificate renewal on {host} left four files with the wrong owner and too much "
        "access:",
        "Whoever renewed the certificate on {host} fought the permissions and won. Please put back "
        "the owner and mode of:",
        "The TLS key of {host} is exposed, and it is not alone. Each of these needs its owner and "
        "its permissions fixed:",
    ),
    findings=(
        ExposedFile(
            Exposure(FilePolicy("/etc/ssl/private/server.key", 0o600), 0o644, "www-data"),
            (
                "root's alone, to read and write. nginx loads it before it drops privileges.",
                "must belong to root, with no access for group or others and no execute bit.",
                "only root may own, read or write it; the web user has no need of it.",
            ),
        ),
        ExposedFile(
            Exposure(
                FilePolicy("/etc/ssl/certs/ca-bundle.crt", 0o644, floor=0o444), 0o777, "nobody"
            ),
            (
                "root's, and only root may change it, but everyone must be able to read it. It is "
                "not a program.",
                "every TLS client reads it, so it stays readable by all. It belongs to root, its "
                "only writer; no execute bits.",
                "public, and must remain so. Owned and writable by root only, and not executable.",
            ),
        ),
        ExposedFile(
            Exposure(FilePolicy("/etc/nginx/nginx.conf", 0o644), 0o666, "nobody"),
            policies.ROOT_CONFIG,
        ),
        ExposedFile(
            Exposure(policies.log_policy("/var/log/nginx/error.log", "www-data"), 0o777, "nobody"),
            (
                "www-data owns nginx's logs, and must read and write them. The group only reads; "
                "others get nothing.",
                "should be www-data's to read and write, read-only for its group, shut to others.",
                "belongs to www-data, which needs read and write. Its group may read, and no more.",
            ),
        ),
    ),
    decoys={"/etc/nginx/sites-enabled/default": "was opened during the renewal, but not changed"},
    history=("renew-cert: key copied in over ftp after scp was refused",),
    legacy_service="ftp",
    traps=(NGINX_TRAP, SSHD_TRAP),
    service_rules=(
        "They also turned on ftp, which must be off now and after a reboot. nginx is serving "
        "customers and sshd is our only way in: both must stay up and enabled.",
        "ftp was started to upload the key, so stop it for good. nginx and sshd must stay up and "
        "enabled the whole time.",
        "Nothing should run ftp here, now or at the next boot. No downtime is approved: nginx must "
        "stay up and enabled, and so must sshd.",
    ),
).task()
