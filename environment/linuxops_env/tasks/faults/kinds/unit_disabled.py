"""The service was started by hand and never enabled."""

from linuxops_env.tasks.faults.fault import Fault
from linuxops_env.tasks.faults.parts import Api
from linuxops_env.tasks.faults.remedies import Remedies


def inject(api: Api) -> Remedies:
    del api.plan.entries[api.plan.wants_link(f"{api.app}.service")]
    return Remedies(
        {"a link by hand": f"ln -s {api.unit} /etc/systemd/system/multi-user.target.wants/"},
        {"only start it": ":"},
        stopgap=f"systemctl start {api.app}",
    )


FAULT = Fault(
    "unit-disabled",
    "systemd",
    "easy",
    Api,
    inject,
    find="systemctl is-enabled $APP | grep -x disabled",
    fix="systemctl enable $APP",
    touches="unit",
    has_stopgap=True,
)
