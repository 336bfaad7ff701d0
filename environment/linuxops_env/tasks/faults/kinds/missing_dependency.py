"""The service is ordered after its store but does not pull it in, so no boot starts the store."""

from linuxops_env.tasks.faults.fault import Fault
from linuxops_env.tasks.faults.parts import Api
from linuxops_env.tasks.faults.remedies import Remedies


def inject(api: Api) -> Remedies:
    api.plan.edit(api.unit, f"Wants={api.store}.service\n", "")
    return Remedies(
        {"enable the store": f"systemctl enable --now {api.store}"},
        {"only start the store": f"systemctl start {api.store}"},
        stopgap=f"systemctl start {api.store}",
    )


FAULT = Fault(
    "missing-dependency",
    "systemd",
    "hard",
    Api,
    inject,
    find="""
        systemctl is-enabled $APP-store; grep -q ^Exec $UNIT &&
        ! grep -E '^(Wants|Requires)=' $UNIT
        """,
    fix='sed -i "/^After=/i Wants=$APP-store.service" $UNIT',
    touches="store",
    has_stopgap=True,
)
