"""The hook inside a host, which judges a workflow when it is launched.

`serve`, `hosts.hooks`, `support.notes` and each host's `hook.py` run on every tool call, and so
import only light parts of the standard library.
"""
