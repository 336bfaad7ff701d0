"""sshd and nginx, and whom the host asks and trusts."""

from linuxops_env.host.sim.kernel.installing import directory, put
from linuxops_env.host.sim.kernel.machine import Machine
from linuxops_env.host.sim.services.nginx import stock as nginx
from linuxops_env.host.sim.services.ssh import stock as openssh


def install(machine: Machine) -> None:
    put(machine, "/etc/resolv.conf", "")
    # The host reaches no public site, so it trusts only the authorities that are added to it.
    put(machine, "/etc/ssl/certs/ca-certificates.crt", "")
    directory(machine, "/usr/local/share/ca-certificates")
    nginx.install(machine)
    openssh.install(machine)
