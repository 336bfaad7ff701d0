"""Debian's nginx package."""

from typing import Final

from linuxops_env.host.sim.kernel.installing import directory, enable_unit, install_files, put
from linuxops_env.host.sim.kernel.machine import Machine

# As long as Debian's page, since its size shows in every header and log line.
_PAGE: Final = """
    <!DOCTYPE html>
    <html>
    <head>
    <title>Welcome to nginx!</title>
    </head>
    <body>
    <h1>Welcome to nginx!</h1>
    <p>This is the default site of a new installation. The server is running,
    and has no content of its own yet.</p>

    <p>The files of this site are in /var/www/html, and its settings are in
    /etc/nginx/sites-available/default. To serve another site, describe it in
    a file beside that one and link to the file from /etc/nginx/sites-enabled.
    Then test the configuration and reload the server.</p>

    <p>Requests and errors are logged under /var/log/nginx, and the old logs
    are rotated once per day.</p>
    </body>
    </html>
    """


def install(machine: Machine) -> None:
    install_files(machine, __package__)
    enable_unit(machine, "nginx.service")
    put(machine, "/var/www/html/index.nginx-debian.html", _PAGE)
    put(machine, "/usr/share/nginx/html/index.html", _PAGE)
    directory(machine, "/var/log/nginx", owner="root:adm")
    for name in ("access", "error"):
        put(machine, f"/var/log/nginx/{name}.log", "", 0o640, "www-data:adm")
