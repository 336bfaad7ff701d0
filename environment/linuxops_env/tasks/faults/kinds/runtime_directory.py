"""The service needs a directory in /run that was made by hand, and went with the reboot."""

from linuxops_env.tasks.faults.fault import Fault
from linuxops_env.tasks.faults.parts import Api
from linuxops_env.tasks.faults.remedies import Remedies


def inject(api: Api) -> Remedies:
    api.plan.edit(api.unit, f"RuntimeDirectory={api.app}\n", "")
    return Remedies(
        {
            "tmpfiles.d": (
                'echo "d /run/$APP 0755 $APP $APP" > /etc/tmpfiles.d/$APP.conf\n'
                "systemd-tmpfiles --create $APP.conf"
            )
        },
        {"by hand again": "install -d -o $APP /run/$APP"},
        stopgap=f"install -d -o {api.app} /run/{api.app}; systemctl restart {api.app}",
    )


FAULT = Fault(
    "runtime-directory",
    "systemd",
    "medium",
    Api,
    inject,
    find="""
        grep /run/ $HOME_DIR/current/bin/serve; grep -q ^Exec $UNIT &&
        ! grep RuntimeDirectory $UNIT
        """,
    fix=r'sed -i "/^\[Service\]/a RuntimeDirectory=$APP" $UNIT',
    touches="run",
    has_stopgap=True,
)
