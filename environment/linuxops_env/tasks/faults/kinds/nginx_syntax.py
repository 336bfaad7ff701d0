"""A slip in one virtual host's file stops nginx from starting."""

from linuxops_env.tasks.faults.fault import Fault
from linuxops_env.tasks.faults.parts import Site
from linuxops_env.tasks.faults.remedies import Remedies


def inject(site: Site) -> Remedies:
    path = site.rng.choice((site.config, site.other_config))
    good = site.plan.text(path)
    old, new = site.rng.choice(
        (
            ("index index.html;", "indx index.html;"),
            ("index index.html;", "index index.html;\n    }"),
            ("listen 80;", "listen 80"),
        )
    )
    site.plan.edit(path, old, new)
    return Remedies(
        {"write the file again": f"cat > {path} <<'END'\n{good}END"},
        {
            "drop the broken site": f"rm {path.replace('available', 'enabled')}",
            "back to the stock site": (
                "find /etc/nginx/sites-enabled -type l ! -name default -delete"
            ),
        },
    )


FAULT = Fault(
    "nginx-syntax",
    "network",
    "easy",
    Site,
    inject,
    find="! nginx -t 2>&1",
    fix=r"""
        bad=$(readlink -f $(nginx -t 2>&1 | grep -o '/etc/nginx/sites-enabled/[a-z]*' | head -n 1))
        sed -i -E 's/^( +listen 80)$/\1;/; s/^( +)indx /\1index /' $bad
        nginx -t 2>/dev/null || sed -i '/index index.html;/{n;d}' $bad
        """,
    breaks="nginx",
    touches="config",
)
