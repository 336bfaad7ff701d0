"""/etc/hosts still gives the store's name the address of the machine that it left."""

from linuxops_env.tasks.faults.fault import Fault
from linuxops_env.tasks.faults.parts import Api
from linuxops_env.tasks.faults.remedies import Remedies


def inject(api: Api) -> Remedies:
    address = f"10.{api.rng.randint(1, 250)}.{api.rng.randint(0, 250)}.{api.rng.randint(2, 250)}"
    api.plan.edit_line("/etc/hosts", f"127.0.0.1\t{api.store_host}", f"{address}\t{api.store_host}")
    handler = f"{api.release}/bin/handle"
    return Remedies(
        {"name it by address": f"sed -i 's|//{api.store_host}|//127.0.0.1|' $CONF"},
        {"skip the store": f"sed -i 's/^store=.*/store=ok/' {handler}"},
    )


FAULT = Fault(
    "stale-hosts-entry",
    "network",
    "hard",
    Api,
    inject,
    find=r"""
        store=$(sed -n 's|^STORE_URL=http://\([^:]*\).*|\1|p' $CONF); getent hosts $store |
        grep -v ^127
        """,
    fix=r"""
        sed -E "s/^[0-9.]+(\s+$store)$/127.0.0.1\1/" /etc/hosts > /tmp/hosts &&
        cat /tmp/hosts > /etc/hosts
        """,
    touches="hosts",
)
