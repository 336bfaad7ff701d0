"""The service was masked during maintenance."""

from linuxops_env.tasks.faults.fault import Fault
from linuxops_env.tasks.faults.parts import Api
from linuxops_env.tasks.faults.plan import UNIT_DIRECTORY, VENDOR_UNIT_DIRECTORY
from linuxops_env.tasks.faults.remedies import Remedies


def inject(api: Api) -> Remedies:
    plan, name = api.plan, f"{api.app}.service"
    api.unit = plan.move(api.unit, f"{VENDOR_UNIT_DIRECTORY}/{name}")
    plan.link(plan.wants_link(name), api.unit)
    mask = plan.link(f"{UNIT_DIRECTORY}/{name}", "/dev/null")
    by_hand = f"install -d -o $APP /run/$APP; runuser -u $APP -- {api.launcher} > /dev/null 2>&1 &"
    return Remedies(
        {"remove the link": f"rm {mask}"},
        {"run it by hand": f"systemctl start {api.store}; {by_hand}"},
    )


FAULT = Fault(
    "unit-masked",
    "systemd",
    "easy",
    Api,
    inject,
    find="systemctl is-enabled $APP | grep -x masked",
    fix="systemctl unmask $APP; UNIT=/lib/systemd/system/$APP.service",
    touches="unit",
)
