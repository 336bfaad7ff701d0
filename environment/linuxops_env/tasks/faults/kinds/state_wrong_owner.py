"""A restore left the service's state with an owner from another host."""

from linuxops_env.tasks.faults.fault import Fault
from linuxops_env.tasks.faults.parts import Api
from linuxops_env.tasks.faults.remedies import Remedies


def inject(api: Api) -> Remedies:
    stranger = api.rng.choice(("root:root", "1998:1998", "613:613"))
    for path in (api.state, api.records):
        api.plan.change(path, owner=stranger)
    return Remedies(
        {"an ACL": f"setfacl -R -m u:$APP:rwX {api.state}"},
        {
            "only the directory": f"chown $APP: {api.state}",
            "start afresh": f"rm -r {api.state}; install -d -o $APP -m 750 {api.state}",
            "open it to everyone": f"chmod -R a+rwX {api.state}",
        },
    )


FAULT = Fault(
    "state-wrong-owner",
    "files",
    "medium",
    Api,
    inject,
    find="ls -lan /var/lib/$APP; ! runuser -u $APP -- test -w /var/lib/$APP",
    fix="chown -R $APP: /var/lib/$APP",
    touches="state",
)
