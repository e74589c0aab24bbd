"""Chooses the forge that the environment names."""

from collections.abc import Mapping

from wfgov.model.reviews import Forge
from wfgov.project.ci import is_gitlab
from wfgov.project.forges.github import GitHub
from wfgov.project.forges.gitlab import GitLab


def connect(environment: Mapping[str, str]) -> Forge:
    """Nothing is asked, and no variable is missed, until a method is called."""
    return GitLab(environment) if is_gitlab(environment) else GitHub(environment)
