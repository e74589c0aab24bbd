"""A workspace that is closed when its command ends."""

import click

from wfgov.project import workspace


class Workspace(workspace.Workspace):
    def __init__(self, organisation: str | None = None) -> None:
        super().__init__(organisation)
        click.get_current_context().with_resource(self)
