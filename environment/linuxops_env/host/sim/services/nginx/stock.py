"""Debian's nginx package. The settings are Debian's, and keep their line numbers."""

from textwrap import dedent
from typing import Final

from linuxops_env.host.sim.kernel.installing import (
    directory,
    install_init_script,
    install_unit,
    link,
    put,
)
from linuxops_env.host.sim.kernel.machine import Machine

_MAIN: Final = """
    user www-data;
    worker_processes 2;
    pid /run/nginx.pid;
    error_log /var/log/nginx/error.log;
    include /etc/nginx/modules-enabled/*.conf;

    events {
        worker_connections 768;
        # multi_accept on;
    }

    http {

        ##
        # General
        ##

        sendfile on;
        tcp_nopush on;
        types_hash_max_size 2048;
        # server_tokens off;

        # server_names_hash_bucket_size 64;
        # server_name_in_redirect off;

        include /etc/nginx/mime.types;
        default_type application/octet-stream;

        ##
        # TLS
        ##

        ssl_protocols TLSv1 TLSv1.1 TLSv1.2 TLSv1.3;
        ssl_prefer_server_ciphers on;

        ##
        # Logs
        ##

        access_log /var/log/nginx/access.log;

        ##
        # Compression
        ##

        gzip on;

        # gzip_vary on;
        # gzip_proxied any;
        # gzip_comp_level 6;
        # gzip_buffers 16 8k;
        # gzip_http_version 1.1;
        # gzip_types text/plain text/css application/json application/javascript;

        ##
        # Sites
        ##

        include /etc/nginx/conf.d/*.conf;
        include /etc/nginx/sites-enabled/*;
    }
    """
_DEFAULT_SITE: Final = """
    ##
    # The site that answers when no other server_name matches a request.
    #
    # Each site has a file in sites-available/, and is served while a link
    # to that file is in sites-enabled/:
    #
    #   ln -s /etc/nginx/sites-available/NAME /etc/nginx/sites-enabled/
    #
    # A change takes effect at the next reload. Test it first:
    #
    #   nginx -t && systemctl reload nginx
    #
    # Only one server on each address and port may be the default_server.
    # To give that place to another site, remove this one's link.
    #
    # Pieces that several sites share belong in snippets/.
    ##

    # The default site
    #
    server {
        listen 80 default_server;
        listen [::]:80 default_server;

        # HTTPS
        #
        # listen 443 ssl default_server;
        # listen [::]:443 ssl default_server;
        #
        # A server that listens with ssl needs a certificate, followed by
        # its chain, and the matching key. The master process reads both
        # when it starts and when it reloads.
        #
        # This snippet names the pair that the ssl-cert package makes.
        # No client trusts that certificate, so it is only good for
        # trying things out.
        #
        # include snippets/snakeoil.conf;


        root /var/www/html;

        # The first of these that exists answers for a directory.
        index index.html index.htm index.nginx-debian.html;

        server_name _;

        location / {
            # A file of that name, or else a directory of that name,
            # or else 404.
            try_files $uri $uri/ =404;
        }

        # PHP, through php-fpm
        #
        #location ~ \\.php$ {
        #    include snippets/fastcgi-php.conf;
        #    fastcgi_pass unix:/run/php/php8.2-fpm.sock;
        #}
    }
    """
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
_TYPES: Final = """
text/html html htm shtml, text/css css, text/xml xml, image/gif gif, image/jpeg jpeg jpg,
application/javascript js, application/atom+xml atom, application/rss+xml rss, text/mathml mml,
text/plain txt, text/vnd.sun.j2me.app-descriptor jad, text/vnd.wap.wml wml, text/x-component htc,
image/avif avif, image/png png, image/svg+xml svg svgz, image/tiff tif tiff,
image/vnd.wap.wbmp wbmp, image/webp webp, image/x-icon ico, image/x-jng jng, image/x-ms-bmp bmp,
font/woff woff, font/woff2 woff2, application/java-archive jar war ear, application/json json,
application/mac-binhex40 hqx, application/msword doc, application/pdf pdf,
application/postscript ps eps ai, application/rtf rtf, application/vnd.apple.mpegurl m3u8,
application/vnd.google-earth.kml+xml kml, application/vnd.google-earth.kmz kmz,
application/vnd.ms-excel xls, application/vnd.ms-fontobject eot, application/vnd.ms-powerpoint ppt,
application/vnd.oasis.opendocument.graphics odg,
application/vnd.oasis.opendocument.presentation odp,
application/vnd.oasis.opendocument.spreadsheet ods, application/vnd.oasis.opendocument.text odt,
application/vnd.openxmlformats-officedocument.presentationml.presentation pptx,
application/vnd.openxmlformats-officedocument.spreadsheetml.sheet xlsx,
application/vnd.openxmlformats-officedocument.wordprocessingml.document docx,
application/vnd.wap.wmlc wmlc, application/wasm wasm, application/x-7z-compressed 7z,
application/x-cocoa cco, application/x-java-archive-diff jardiff, application/x-java-jnlp-file jnlp,
application/x-makeself run, application/x-perl pl pm, application/x-pilot prc pdb,
application/x-rar-compressed rar, application/x-redhat-package-manager rpm, application/x-sea sea,
application/x-shockwave-flash swf, application/x-stuffit sit, application/x-tcl tcl tk,
application/x-x509-ca-cert der pem crt, application/x-xpinstall xpi, application/xhtml+xml xhtml,
application/xspf+xml xspf, application/zip zip, application/octet-stream bin exe dll,
application/octet-stream deb, application/octet-stream dmg, application/octet-stream iso img,
application/octet-stream msi msp msm, audio/midi mid midi kar, audio/mpeg mp3, audio/ogg ogg,
audio/x-m4a m4a, audio/x-realaudio ra, video/3gpp 3gpp 3gp, video/mp2t ts, video/mp4 mp4,
video/mpeg mpeg mpg, video/quicktime mov, video/webm webm, video/x-flv flv, video/x-m4v m4v,
video/x-mng mng, video/x-ms-asf asx asf, video/x-ms-wmv wmv, video/x-msvideo avi
"""
_GATEWAY_PARAMETERS: Final = """
QUERY_STRING:query_string REQUEST_METHOD:request_method CONTENT_TYPE:content_type
CONTENT_LENGTH:content_length REQUEST_URI:request_uri DOCUMENT_ROOT:document_root
SERVER_PROTOCOL:server_protocol REQUEST_SCHEME:scheme REMOTE_ADDR:remote_addr
REMOTE_PORT:remote_port SERVER_PORT:server_port SERVER_NAME:server_name
"""
_SNIPPETS: Final = {
    "proxy_params": """
        proxy_set_header Host $host;
        proxy_set_header X-Real-IP $remote_addr;
        proxy_set_header X-Forwarded-For $proxy_add_x_forwarded_for;
        proxy_set_header X-Forwarded-Proto $scheme;
        """,
    "snippets/snakeoil.conf": """
        ssl_certificate /etc/ssl/certs/ssl-cert-snakeoil.pem;
        ssl_certificate_key /etc/ssl/private/ssl-cert-snakeoil.key;
        """,
    "snippets/fastcgi-php.conf": r"""
        fastcgi_split_path_info ^(.+?\.php)(/.*)$;
        try_files $fastcgi_script_name =404;
        set $path_info $fastcgi_path_info;
        fastcgi_param PATH_INFO $path_info;
        fastcgi_index index.php;
        include fastcgi.conf;
        """,
}
_UNIT: Final = """
    [Unit]
    Description=A high performance web server and a reverse proxy server
    Documentation=man:nginx(8)
    After=network-online.target remote-fs.target nss-lookup.target
    Wants=network-online.target

    [Service]
    Type=forking
    PIDFile=/run/nginx.pid
    ExecStartPre=/usr/sbin/nginx -t -q -g 'daemon on; master_process on;'
    ExecStart=/usr/sbin/nginx -g 'daemon on; master_process on;'
    ExecReload=/usr/sbin/nginx -g 'daemon on; master_process on;' -s reload
    ExecStop=-/sbin/start-stop-daemon --quiet --stop --retry QUIT/5 --pidfile /run/nginx.pid
    TimeoutStopSec=5
    KillMode=mixed

    [Install]
    WantedBy=multi-user.target
    """
_ROTATION: Final = """
    /var/log/nginx/*.log {
        daily
        missingok
        rotate 14
        compress
        delaycompress
        notifempty
        create 0640 www-data adm
        sharedscripts
        prerotate
            if [ -d /etc/logrotate.d/httpd-prerotate ]; then \\
                run-parts /etc/logrotate.d/httpd-prerotate; \\
            fi \\
        endscript
        postrotate
            invoke-rc.d nginx rotate >/dev/null 2>&1
        endscript
    }
    """


def _with_tabs(text: str) -> str:
    return dedent(text).replace("    ", "\t")


def install(machine: Machine) -> None:
    for name in ("conf.d", "modules-available", "modules-enabled"):
        directory(machine, f"/etc/nginx/{name}")
    put(machine, "/etc/nginx/nginx.conf", _with_tabs(_MAIN))
    put(machine, "/etc/nginx/sites-available/default", _with_tabs(_DEFAULT_SITE))
    link(machine, "/etc/nginx/sites-enabled/default", "/etc/nginx/sites-available/default")
    rows = (entry.strip().partition(" ") for entry in _TYPES.split(","))
    types = "".join(f"    {name:40} {extensions};\n" for name, _, extensions in rows)
    put(machine, "/etc/nginx/mime.types", f"\ntypes {{\n{types}}}\n".encode())
    for name, text in _SNIPPETS.items():
        put(machine, f"/etc/nginx/{name}", text)
    _install_gateways(machine)
    put(machine, "/var/www/html/index.nginx-debian.html", _PAGE)
    put(machine, "/usr/share/nginx/html/index.html", _PAGE)
    directory(machine, "/var/lib/nginx")
    directory(machine, "/var/log/nginx", owner="root:adm")
    for name in ("access", "error"):
        put(machine, f"/var/log/nginx/{name}.log", "", 0o640, "www-data:adm")
    put(machine, "/etc/logrotate.d/nginx", _with_tabs(_ROTATION))
    install_unit(machine, "nginx.service", _UNIT)
    install_init_script(
        machine,
        "nginx",
        configtest="if nginx -t 2>/dev/null; then echo 'Testing nginx configuration:.'; "
        "else echo 'Testing nginx configuration: failed!'; exit 1; fi",
        rotate="start-stop-daemon --stop --signal USR1 --quiet --pidfile /run/nginx.pid "
        "--name nginx; echo 'Re-opening nginx log files: nginx.'",
    )


def _install_gateways(machine: Machine) -> None:
    pairs = [entry.split(":") for entry in _GATEWAY_PARAMETERS.split()]
    fastcgi, uwsgi = (
        "".join(f"{kind}_param  {name:18} ${variable};\n" for name, variable in pairs)
        for kind in ("fastcgi", "uwsgi")
    )
    script = "fastcgi_param  SCRIPT_FILENAME    $document_root$fastcgi_script_name;\n"
    put(machine, "/etc/nginx/fastcgi_params", fastcgi)
    put(machine, "/etc/nginx/fastcgi.conf", script + fastcgi)
    put(machine, "/etc/nginx/uwsgi_params", uwsgi)
    put(machine, "/etc/nginx/scgi_params", uwsgi.replace("uwsgi_", "scgi_"))
