"""The store listens in a range of ports on which a nightly security job stops everything."""

from linuxops_env.tasks.faults.fault import Fault
from linuxops_env.tasks.faults.nightly import PortPolicy
from linuxops_env.tasks.faults.nightly.ranges import covering, leave_out
from linuxops_env.tasks.faults.parts import Api
from linuxops_env.tasks.faults.remedies import Remedies

PORT = r"port=$(sed -n 's/^STORE_URL=.*:\([0-9]*\).*/\1/p' $CONF)"


def inject(api: Api) -> Remedies:
    job, free = PortPolicy.beside(api), api.plan.port()
    rules, ports = job.ban_around(api.store_port, api.rng.choice(job.departments).name)
    move = (
        f"sed -i 's/:{api.store_port}/:{free}/' {api.store_unit} {api.config}\n"
        f"systemctl daemon-reload; systemctl stop {api.store}"
    )
    return job.remedies(
        api,
        f"systemctl start {api.store}",
        {"move the store": move},
        {"drop the whole range": f"sed -i '/^{ports[0]} /d' {rules}"} if len(ports) > 1 else {},
    )


FAULT = Fault(
    "store-port-banned",
    "network",
    "hard",
    Api,
    inject,
    find=PortPolicy.located(f"{PORT}; {covering('port')}"),
    fix=PortPolicy.located(f"{PORT}{leave_out('port')}systemctl start $APP-store"),
    touches="listener",
    has_stopgap=True,
    nightly=PortPolicy,
)
