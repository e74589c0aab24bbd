"""What the commands use of `wfgov.targets`."""

from wfgov.targets import analysed, find, holder, host_of_file, in_project, loose, named

__all__ = ["analysed", "find", "holder", "host_of_file", "in_project", "loose", "named"]
