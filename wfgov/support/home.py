"""The user's home folder. A container's user may have none."""

import os

from wfgov.support.errors import WfgovError


def no_home() -> WfgovError:
    return WfgovError("this user has no home folder", "Set HOME to the full path of a folder.")


def in_home(*names: str) -> str:
    """The home folder, or a path in it. Never a relative one, which a repository could hold."""
    home = os.path.expanduser("~")
    if not os.path.isabs(home):
        raise no_home()
    return os.path.join(home, *names)
