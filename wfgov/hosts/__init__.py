"""The programs that run workflows. Nothing outside this package names one."""

from wfgov.hosts.base import Host
from wfgov.hosts.claude import Claude
from wfgov.hosts.grok import Grok
from wfgov.hosts.ruflo import Ruflo
from wfgov.hosts.taskflow import Taskflow

HOSTS: dict[str, Host] = {host.name: host for host in (Grok(), Claude(), Taskflow(), Ruflo())}
