"""The programs that run workflows. Nothing outside this package names one.

Importing a host's package loads nothing, since the gate does so on every tool call.
"""
