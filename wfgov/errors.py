class WfgovError(Exception):
    """wfgov could not do what it was asked. The command line exits with status 2."""

    def __init__(self, message: str, next_step: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.next_step = next_step
