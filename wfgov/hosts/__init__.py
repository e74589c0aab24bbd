"""The programs that run workflows. Nothing outside this package names one."""

from wfgov.hosts.base import Host
from wfgov.hosts.grok import Grok

HOSTS: dict[str, Host] = {host.name: host for host in (Grok(),)}
