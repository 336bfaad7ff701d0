"""ExecStart names a release that has been removed."""

from linuxops_env.tasks.faults.fault import Fault
from linuxops_env.tasks.faults.parts import Api
from linuxops_env.tasks.faults.remedies import Remedies


def inject(api: Api) -> Remedies:
    major, minor, _ = api.version.split(".")
    gone = f"{api.home}/releases/{major}.{int(minor) - 1}.{api.rng.randint(0, 9)}"
    api.plan.edit(api.unit, f"ExecStart={api.home}/current", f"ExecStart={gone}")
    drop_in = f"/etc/systemd/system/{api.app}.service.d"
    override = (
        f"mkdir -p {drop_in}; printf '[Service]\\nExecStart=\\nExecStart=%s\\n"
        f"' '{{}}' > {drop_in}/x.conf"
    )
    return Remedies(
        {"a drop-in": override.format(api.launcher)},
        {"a command that only sleeps": override.format("/bin/sleep infinity")},
    )


FAULT = Fault(
    "exec-removed-release",
    "systemd",
    "easy",
    Api,
    inject,
    find="""
        program=$(sed -n 's/^ExecStart=//p' $UNIT); [ -n "$program" ] && ! ls $program 2>&1
        """,
    fix='sed -i "s|^ExecStart=.*|ExecStart=$HOME_DIR/current/bin/serve|" $UNIT',
    touches="exec",
)
