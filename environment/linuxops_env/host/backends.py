"""Choosing a back end, and opening hosts on it."""

from dataclasses import dataclass
from typing import Self

from linuxops_env.host.protocol import Host, Role
from linuxops_env.host.real import doctor
from linuxops_env.host.sim.host import SimHost
from linuxops_env.models import Backend


@dataclass(frozen=True)
class Platform:
    """A `HostSource`. `image` names an OCI image that is the real back end's root.

    `packages` are Debian's, and are installed in that root besides the usual ones.
    """

    backend: Backend = "sim"
    image: str | None = None
    packages: tuple[str, ...] = ()

    @classmethod
    def choose(
        cls, backend: Backend | None, image: str | None, packages: tuple[str, ...] = ()
    ) -> Self:
        if image is not None and backend == "sim":
            raise ValueError(f"the image {image!r} needs the real back end, not 'sim'")
        if image is not None and packages:
            raise ValueError(f"this task's packages cannot be added to the image {image!r}")
        return cls(backend or ("sim" if image is None else "real"), image, packages)

    @property
    def is_simulated(self) -> bool:
        return self.backend == "sim"

    def open(self, role: Role | None = None, entropy: bytes = b"", *, off: bool = False) -> Host:
        if self.is_simulated:
            return SimHost.open(role, entropy, off=off)
        if self.image is not None and (off or role is not None):
            raise ValueError("a repair task needs our Debian root; an OCI image serves shell tasks")
        self.require()
        # Only now, since the twin imports modules that only Linux has.
        from linuxops_env.host.real.host import RealHost

        if off:
            return RealHost(packages=self.packages, off=True)
        return RealHost.open(role, self.image, self.packages)

    def require(self) -> None:
        """Raises if this machine cannot open such hosts. A root with `packages` is built."""
        if self.is_simulated:
            return
        doctor.require(debian_root=self.image is None and not self.packages)
        if self.packages:
            from linuxops_env.host.real import image

            image.with_packages(self.packages)
