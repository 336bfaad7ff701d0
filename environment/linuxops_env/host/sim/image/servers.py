"""sshd and nginx, and the files that name hosts and ports."""

from typing import Final

from linuxops_env.host.sim.kernel.installing import directory, put
from linuxops_env.host.sim.kernel.machine import Machine
from linuxops_env.host.sim.services.nginx import stock as nginx
from linuxops_env.host.sim.services.ssh import stock as openssh

# Each is a name, a port and any other names.
_TCP_SERVICES: Final = """
echo:7 discard:9 daytime:13 ftp-data:20 ftp:21 ssh:22 telnet:23 smtp:25:mail time:37
whois:43:nicname domain:53 finger:79 http:80:www kerberos:88 pop3:110:pop-3 sunrpc:111:portmapper
auth:113 nntp:119 netbios-ssn:139 imap2:143:imap snmp:161 bgp:179 ldap:389 https:443
microsoft-ds:445 submissions:465:ssmtp:smtps:urd exec:512 login:513 shell:514:cmd:syslog printer:515
rtsp:554 submission:587 ipp:631 ldaps:636 domain-s:853 rsync:873 ftps:990 imaps:993 pop3s:995
socks:1080 openvpn:1194 ms-sql-s:1433 radius:1812 cisco-sccp:2000 nfs:2049 mysql:3306
ms-wbt-server:3389 svn:3690:subversion epmd:4369 munin:4949 sip:5060 xmpp-client:5222
postgresql:5432:postgres nrpe:5666 amqps:5671 amqp:5672 x11:6000 redis:6379 syslog-tls:6514
ircd:6667 bbs:7000 http-alt:8080:webcache tproxy:8081 omniorb:8088 puppet:8140 bacula-dir:9101
git:9418 webmin:10000 zabbix-agent:10050
"""


def install(machine: Machine) -> None:
    rows = (entry.split(":") for entry in _TCP_SERVICES.split())
    lines = (" ".join([f"{name:15}", f"{port}/tcp", *others]) for name, port, *others in rows)
    put(machine, "/etc/services", "".join(f"{line}\n" for line in lines))
    put(machine, "/etc/resolv.conf", "")
    # The host reaches no public site, so it trusts only the authorities that are added to it.
    put(machine, "/etc/ssl/certs/ca-certificates.crt", "")
    directory(machine, "/usr/local/share/ca-certificates")
    nginx.install(machine)
    openssh.install(machine)
