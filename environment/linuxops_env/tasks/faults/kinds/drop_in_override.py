"""A forgotten drop-in overrides the port in the service's configuration."""

from linuxops_env.tasks.faults.fault import Fault
from linuxops_env.tasks.faults.parts import Api
from linuxops_env.tasks.faults.remedies import Remedies


def inject(api: Api) -> Remedies:
    plan, port = api.plan, api.plan.port()
    directory = plan.directory(f"/etc/systemd/system/{api.app}.service.d")
    name = api.rng.choice(("override", "10-local", "50-tuning"))
    setting = f"Environment=PORT={port}"
    if api.rng.random() < 0.5:
        defaults = plan.file(f"/etc/default/{api.app}", f"# For the load test.\nPORT={port}\n")
        setting = f"EnvironmentFile=-{defaults}"
    path = plan.file(f"{directory}/{name}.conf", f"[Service]\nLimitNOFILE=8192\n{setting}\n")
    return Remedies(
        {
            "remove the drop-in": f"rm {path}",
            "follow it in nginx": f"sed -i 's/:{api.port};/:{port};/' $VHOST",
        },
        {"edit the unit itself": f"sed -i '/^User=/a Environment=PORT={api.port}' {api.unit}"},
    )


FAULT = Fault(
    "drop-in-override",
    "systemd",
    "hard",
    Api,
    inject,
    find="grep -s Environment /etc/systemd/system/$APP.service.d/*.conf",
    fix="sed -i '/^Environment/d' /etc/systemd/system/$APP.service.d/*.conf",
    touches="port",
)
