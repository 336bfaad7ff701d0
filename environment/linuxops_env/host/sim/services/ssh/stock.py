"""Debian's OpenSSH packages."""

from linuxops_env.host.sim.kernel.installing import enable_unit, install_files, put
from linuxops_env.host.sim.kernel.machine import Machine
from linuxops_env.host.sim.services.ssh import key_formats as ssh_keys


def install(machine: Machine) -> None:
    install_files(machine, __package__)
    enable_unit(machine, "ssh.service")
    for kind, bits in ssh_keys.DEFAULT_BITS.items():
        private, public = ssh_keys.generate(kind.encode(), kind, bits, f"root@{machine.hostname}")
        put(machine, f"/etc/ssh/ssh_host_{kind}_key", private, 0o600)
        put(machine, f"/etc/ssh/ssh_host_{kind}_key.pub", public.line)
