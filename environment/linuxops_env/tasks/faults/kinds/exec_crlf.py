"""The start script has Windows line endings, so its interpreter is not found."""

from linuxops_env.tasks.faults.fault import Fault
from linuxops_env.tasks.faults.parts import Api
from linuxops_env.tasks.faults.remedies import Remedies


def inject(api: Api) -> Remedies:
    api.plan.change(api.launcher, content=api.plan.text(api.launcher).replace("\n", "\r\n"))
    path = api.launcher
    return Remedies(
        {"tr": f"tr -d '\\r' < {path} > /tmp/serve && cat /tmp/serve > {path}"},
        {"a stub": f"printf '#!/bin/sh\\nexec sleep infinity\\n' > {path}"},
    )


FAULT = Fault(
    "exec-crlf",
    "files",
    "medium",
    Api,
    inject,
    find=r"head -n 1 $HOME_DIR/current/bin/serve | od -c | grep '\\r'",
    fix=r"sed -i 's/\r$//' $HOME_DIR/current/bin/serve",
    touches="exec",
)
