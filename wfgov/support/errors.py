class WfgovError(Exception):
    """wfgov could not do what it was asked. The command line exits with status 2."""

    def __init__(self, message: str, next_step: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.next_step = next_step


def from_system(error: OSError | RecursionError) -> WfgovError:
    if isinstance(error, RecursionError):
        return WfgovError(
            "something here is nested too deeply to be read",
            "Look for a folder or a file with hundreds of levels, and flatten it.",
        )
    message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    return WfgovError(message, "Check the path, its permissions and the free space.")
