"""The hosts that wfgov knows."""

from wfgov.hosts.base import Host
from wfgov.hosts.claude.host import Claude
from wfgov.hosts.grok.host import Grok
from wfgov.hosts.ruflo.host import Ruflo
from wfgov.hosts.taskflow.host import Taskflow

HOSTS: dict[str, Host] = {host.name: host for host in (Grok(), Claude(), Taskflow(), Ruflo())}
