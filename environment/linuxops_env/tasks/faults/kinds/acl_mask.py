"""The service reads its settings through an ACL, whose mask cancels the grant."""

from linuxops_env.tasks.faults.fault import Fault
from linuxops_env.tasks.faults.parts import Api
from linuxops_env.tasks.faults.remedies import Remedies


def inject(api: Api) -> Remedies:
    api.plan.change(api.config, mode=0o600, owner="root:root")
    restart = f"systemctl restart {api.app} 2>/dev/null; sleep 0.3"
    api.plan.commands.append(f"setfacl -m u:{api.app}:r,m::- {api.config}; {restart}")
    return Remedies(
        {"its group instead": "setfacl -b $CONF; chgrp $APP $CONF; chmod 640 $CONF"},
        {"open it to everyone": "setfacl -b $CONF; chmod 644 $CONF"},
    )


FAULT = Fault(
    "acl-mask",
    "files",
    "hard",
    Api,
    inject,
    find="getfacl -p $CONF | grep 'effective:---'",
    fix="setfacl -m m::r $CONF",
    touches="settings",
)
