"""Taskflow on Grok Build, as release 0.2.4 behaves, with the files and keys of later ones."""
