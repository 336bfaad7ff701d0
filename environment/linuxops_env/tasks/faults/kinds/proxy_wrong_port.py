"""nginx passes requests to a port on which nothing listens."""

from linuxops_env.tasks.faults.fault import Fault
from linuxops_env.tasks.faults.parts import Api
from linuxops_env.tasks.faults.remedies import Remedies


def inject(api: Api) -> Remedies:
    port = api.plan.port()
    api.plan.edit(api.vhost, f":{api.port};", f":{port};")
    answer = f"release={api.version} user={api.app} store=ok last={api.record}"
    return Remedies(
        {"move the service": f"sed -i 's/^PORT=.*/PORT={port}/' $CONF"},
        {"answer from nginx": f"sed -i 's|proxy_pass .*|return 200 \"{answer}\";|' $VHOST"},
    )


FAULT = Fault(
    "proxy-wrong-port",
    "network",
    "easy",
    Api,
    inject,
    find="""
        grep ^PORT $CONF; grep proxy_pass $VHOST
        ! grep -q ":$(sed -n 's/^PORT=//p' $CONF);" $VHOST
        """,
    fix=r"""
        sed -i -E "s/(proxy_pass .*:)[0-9]+;/\1$(sed -n 's/^PORT=//p' $CONF);/" $VHOST
        """,
    touches="port",
)
