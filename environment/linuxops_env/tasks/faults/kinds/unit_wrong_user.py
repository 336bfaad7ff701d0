"""The unit names an account that does not exist."""

from linuxops_env.tasks.faults.fault import Fault
from linuxops_env.tasks.faults.parts import Api
from linuxops_env.tasks.faults.remedies import Remedies


def inject(api: Api) -> Remedies:
    wrong = api.rng.choice(("{}-svc", "svc-{}", "{}d", "_{}")).format(api.app)
    api.plan.edit(api.unit, f"User={api.app}", f"User={wrong}")
    uid = api.plan.accounts[api.app].uid
    # A mask may have moved the file.
    unit = "$(ls -U /{lib,etc}/systemd/system/$APP.service 2>/dev/null | head -n 1)"
    return Remedies(
        {"by number": f"sed -i 's/^User=.*/User={uid}/' {unit}"},
        {"run it as root": f"sed -i '/^User=/d' {api.unit}"},
    )


FAULT = Fault(
    "unit-wrong-user",
    "accounts",
    "easy",
    Api,
    inject,
    find="""
        user=$(sed -n 's/^User=//p' $UNIT); [ -n "$user" ] && ! id $user 2>&1
        """,
    fix='sed -i "s/^User=.*/User=$APP/" $UNIT',
    touches="user",
)
