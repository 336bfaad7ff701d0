"""What transcripts cannot show of nginx, sshd and their clients: limits, forks and long waits."""

import pytest

from linuxops_env.host.sim.programs.network.openssl import primes

STATUS = "curl -so /dev/null -w '%{http_code}' "
CERTIFICATE = "openssl req -x509 -newkey rsa:2048 -nodes -keyout k -out c -subj /CN=localhost"


def site(text):
    return f"cat > /etc/nginx/conf.d/x.conf <<'E'\n{text}\nE\nsystemctl reload nginx\n"


def test_a_fork_has_its_own_servers(host):
    clone = host.fork()
    host.bash(site("server { listen 81; return 204; }") + "curl -s localhost/a")
    assert host.bash(STATUS + "localhost:81").stdout == "204"
    assert clone.bash(STATUS + "localhost:81").stdout == "000"
    assert clone.bash("cat /var/log/nginx/access.log").stdout == ""


@pytest.mark.parametrize(
    "script",
    [
        f"{CERTIFICATE}; cat k c",
        f"{CERTIFICATE.replace('rsa:2048', 'ec -pkeyopt ec_paramgen_curve:P-256')}; cat k c",
        "ssh-keygen -t ed25519 -N '' -f k; cat k; ssh-keyscan -H localhost",
    ],
)
def test_keys_are_the_same_in_a_replay_and_new_each_time(host, script):
    clone = host.fork()
    first = host.bash(script)
    assert "PRIVATE KEY" in first.stdout
    assert clone.bash(script) == first
    assert host.bash(f"rm k; {script}").stdout != first.stdout


@pytest.mark.parametrize("bits", [512, 1024, 1536, 2048])
def test_the_stock_of_primes_holds_primes(bits):
    for index in range(primes.stock_size(bits)):
        candidate = primes.prime(bits, index)
        assert candidate.bit_length() == bits
        assert pow(2, candidate - 1, candidate) == 1


def test_a_certificate_expires_as_virtual_time_passes(sh):
    sh(f"{CERTIFICATE} -days 2; systemctl stop cron")
    sh(site("server { listen 443 ssl; ssl_certificate /tmp/w/c; ssl_certificate_key /tmp/w/k; }"))
    fetch = "curl -sS --cacert c -o /dev/null https://localhost 2>&1 | head -n1"
    assert sh(f"sleep 1d; {fetch}") == ""
    assert "certificate has expired" in sh(f"sleep 25h; {fetch}")


def test_an_upstream_that_failed_is_tried_again_after_its_rest(sh):
    sh(
        site("""
        upstream pool { server 127.0.0.1:90; server 127.0.0.1:91; }
        server { listen 81; location / { proxy_pass http://pool; } }""")
    )
    assert sh(STATUS + "localhost:81") == "502"
    sh("python3 -m http.server 90 2> /dev/null &")
    assert sh(STATUS + "localhost:81") == "502"
    assert "no live upstreams" in sh("tail -n1 /var/log/nginx/error.log")
    assert sh(f"sleep 11; {STATUS} localhost:81") == "200"


def test_a_proxy_that_leads_to_itself_runs_out_of_connections(sh):
    sh(site("server { listen 81; location / { proxy_pass http://127.0.0.1:81; } }"))
    assert sh(STATUS + "localhost:81") == "500"
    assert "768 worker_connections are not enough" in sh("cat /var/log/nginx/error.log")


def test_a_pattern_that_would_backtrack_is_answered(sh):
    sh(site("server { listen 81; location ~ (a+)+$ { return 204; } }"))
    assert sh(f"{STATUS} localhost:81/{'a' * 5000}b") == "404"


@pytest.mark.parametrize(
    "script",
    [
        site("server { listen 81; set $a x;" + "set $a $a$a;" * 60 + "}") + "curl localhost:81",
        "curl -s 'localhost/[1-999999999]'",
        "head -c 8M /dev/urandom > f; curl -s --data-urlencode @f localhost",
        "while :; do nginx -s reload; done 2> /dev/null",
    ],
)
def test_a_runaway_ends_and_leaves_nginx_serving(host, small_budget, script):
    done = host.bash(script)
    assert done.exit_code == 137
    assert host.bash(STATUS + "localhost").stdout == "200"


def test_a_name_that_is_not_in_the_hosts_file_does_not_resolve(host):
    assert host.bash("curl -s app.test").exit_code == 6
    assert "Could not resolve hostname" in host.bash("ssh app.test true").stderr
    config = site("server { location / { proxy_pass http://app.test:81; } }")
    assert 'host not found in upstream "app.test"' in host.bash(config + "nginx -t").stderr


@pytest.mark.parametrize(
    "script",
    [
        "echo 'ssi on;' > /etc/nginx/conf.d/x.conf; nginx -s reload; curl localhost",
        "echo 'server { location ~ (?1)(b) { } }' > /etc/nginx/conf.d/x.conf; nginx -t",
        "echo 'include conf.d/x.conf;' > /etc/nginx/conf.d/x.conf; nginx -t",
        "curl --limit-rate 1k localhost",
        "curl -w '%{certs}' localhost",
        "nc -lu 9000",
        "wget -r localhost",
        "ssh -L 81:localhost:80 localhost",
        "ssh -o ProxyJump=localhost localhost",
        "ip addr add 127.0.0.2/8 dev lo",
        "openssl pkcs12 -export",
    ],
)
def test_what_is_not_modelled_fails_and_says_so(host, script):
    done = host.bash(script)
    assert done.exit_code == 2
    assert done.unsupported


def test_a_fork_counts_its_own_requests(host):
    zone = "limit_req_zone $binary_remote_addr zone=a:1m rate=1r/m;"
    host.bash(site(zone + "server { listen 81; root /usr/share/nginx/html; limit_req zone=a; }"))
    clone = host.fork()
    twice = f"{STATUS} localhost:81; {STATUS} localhost:81"
    assert host.bash(twice).stdout == clone.bash(twice).stdout == "200503"
    assert host.bash(f"sleep 65; {twice}").stdout == "200503"
