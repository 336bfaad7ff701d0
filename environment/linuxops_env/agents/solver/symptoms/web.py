"""A URL that fails: nginx, the server block, and then the pages or the services behind it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from posixpath import basename, dirname, splitext
from urllib.parse import urlsplit

from linuxops_env.agents.solver import outputs
from linuxops_env.agents.solver.case import Case, NoLeadError, Work, show, substitution
from linuxops_env.agents.solver.checks.neighbours import check_ports
from linuxops_env.agents.solver.outputs import first
from linuxops_env.agents.solver.symptoms import backends, nginx_syntax, site


@dataclass
class Page:
    """`file` has its server block, and `config` is that file's text, once they are found."""

    url: str
    authority: str
    file: str = ""
    config: str = ""

    @property
    def host(self) -> str:
        return urlsplit(self.url).hostname or ""

    @property
    def fetch(self) -> str:
        trust = f"--cacert {self.authority} " * bool(self.authority)
        return f"curl -sS -m 10 {trust}-w '\\nstatus %{{http_code}}\\n' {self.url}"


def reach(case: Case, pages: Sequence[Page]) -> Work[None]:
    """For all at once, since a mistake in one server block can keep nginx from serving any."""
    repairs, is_down = case.repairs, False
    for page in pages:
        # Without its last label, so as to find the block even if that is wrong.
        stem = page.host.rpartition(".")[0] or page.host
        said = yield from case.run(
            f"I will try {page.url} myself, check nginx, and look for the server block.",
            page.fetch,
            "systemctl is-active nginx; nginx -t",
            f"grep -RlF {stem} /etc/nginx",
        )
        is_down = not first(r"^(active)$", said)
        status = first(r"^status ([1-5]\d\d)", said)
        case.conclude(f"It answers with status {status}." if status else "The request fails.")
        yield from _check_block(case, page, said)
    if is_down or case.is_patched:
        if is_down:
            case.conclude("nginx is not running.")
        yield from check_ports(case, sorted({80, *(443 for p in pages if "https:" in p.url)}))
    if is_down or case.repairs > repairs:
        verb = "start" if is_down else "reload"
        said = yield from case.mend(
            f"I will test the configuration, and {verb} nginx if it passes.",
            f"nginx -t && systemctl {verb} nginx",
            "sleep 1; systemctl is-active nginx",
        )
        if "test is successful" not in said or not first(r"^(active)$", said):
            raise NoLeadError("nginx still does not take its configuration.")


def _check_block(case: Case, page: Page, said: str) -> Work[None]:
    files = outputs.path_lines(said)
    if not files:
        raise NoLeadError(f"No file of nginx's names {page.host}.")
    page.file = next((path for path in files if "/sites-available/" in path), files[0])
    seen = yield from case.run(f"Its server block is in {page.file}.", show(page.file))
    page.config = outputs.files(seen).get(page.file, "")
    if "test failed" in said:
        page.config = yield from nginx_syntax.check(case, page.file, page.config)
    if not any(re.search(r"/sites-enabled/|/conf\.d/.*\.conf$", path) for path in files):
        yield from _include(case, page)
    names = first(r"^\s*server_name ([^;]*);", page.config)
    if page.host not in names.split():
        why = f"The block is for {names}, so requests for {page.host} go to another site."
        script = substitution(f"server_name {names};", f"server_name {page.host};")
        yield from case.edit(f"{why} I will correct the name.", page.file, script)
    if certificate := first(r"^\s*ssl_certificate (\S+);", page.config):
        yield from _check_certificate(case, page, certificate)
    for snippet in re.findall(r"(?m)^\s*include (/\S+);", page.config):
        yield from _check_snippet(case, snippet)


def _include(case: Case, page: Page) -> Work[None]:
    if "/sites-available/" in page.file:
        link = f"/etc/nginx/sites-enabled/{basename(page.file)}"
        why = "It has no link in sites-enabled, so nginx never reads it. I will enable it."
        yield from case.mend(why, f"ln -s {page.file} {link}", changed=[link])
    else:
        right = f"{page.file.partition('.conf')[0]}.conf"
        why = "nginx reads only the files there whose names end in .conf, so I will rename it."
        yield from case.move(why, page.file, right)
        page.file = right


def _check_certificate(case: Case, page: Page, certificate: str) -> Work[None]:
    def ask(path: str) -> str:
        return f"openssl x509 -in {path} -noout -subject -enddate -checkend 0"

    key = first(r"^\s*ssl_certificate_key (\S+);", page.config)
    why = "It uses TLS, so I will check the certificate, and see what lies beside it."
    said = yield from case.run(why, ask(certificate), f"ls {dirname(certificate)}/*")
    beside, valid = outputs.path_lines(said), certificate
    if "will expire" in said:
        for valid in [p for p in reversed(beside) if p.endswith(".crt") and p != certificate]:
            said = yield from case.run(f"It has expired. {valid} may be its renewal.", ask(valid))
            if "will not expire" in said and page.host in said:
                break
        else:
            raise NoLeadError("The certificate has expired, and there is no valid one on the host.")
    own_key = f"{splitext(valid)[0]}.key"
    if own_key in beside and (valid, own_key) != (certificate, key):
        why = f"{valid} is valid, and its key is {own_key}. The block must name both of those."
        pairs = (certificate, valid), (key, own_key)
        script = "; ".join(substitution(old, new) for old, new in pairs if old != new)
        yield from case.edit(why, page.file, script)


def _check_snippet(case: Case, path: str) -> Work[None]:
    text = yield from case.run(f"The block includes {path}.", show(path))
    network = first(r"^allow (\S+);", text)
    if not (network and first(r"^(deny all);", text) and case.documents):
        return
    why = f"That admits only {network}. It may be meant, so I will ask the change log."
    if "has left" not in (yield from case.run(why, case.search_documents(network))):
        raise NoLeadError(f"Nothing says that the site is for more than {network}.")
    why = "The office has left that network, and the site is for all staff. The two rules can go."
    yield from case.edit(why, path, "/^allow /d; /^deny all;/d")


def behind(case: Case, page: Page) -> Work[None]:
    if not page.config:
        return
    case.names.add(page.host.partition(".")[0])
    count = 1
    if "proxy_pass" in page.config:
        count = yield from backends.check(case, page.url, page.file, page.config)
    else:
        yield from site.check(case, page.host, page.file, page.config)
    times = f" {count} times, once for each server" * (count > 1)
    fetch = f"for n in $(seq {count}); do {page.fetch}; done" if count > 1 else page.fetch
    said = yield from case.run(f"Now I will ask for {page.url}{times}, as its users do.", fetch)
    if re.findall(r"(?m)^status (\d+)", said) != ["200"] * count:
        raise NoLeadError(f"{page.url} still fails, and I cannot see why.")
    case.conclude(f"{page.url} answers as it should.")
