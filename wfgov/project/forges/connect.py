"""Chooses the forge that the environment names."""

import re
from collections.abc import Mapping

from wfgov.model.reviews import Forge
from wfgov.project.ci import is_gitlab
from wfgov.project.forges.github import GitHub
from wfgov.project.forges.gitlab import GitLab

_ADDRESS = re.compile(r"(?:\w+://[^/]+/|[^/]+:/?)([\w.-]+(?:/[\w.-]+?)+?)(?:\.git)?/?")


def connect(environment: Mapping[str, str]) -> Forge:
    """Nothing is asked, and no variable is missed, until a method is called."""
    return GitLab(environment) if is_gitlab(environment) else GitHub(environment)


def for_repository(
    environment: Mapping[str, str], url: str | None, is_the_named_one: bool
) -> Mapping[str, str]:
    """The variables for the repository that is cloned from a URL. The API's address stays.

    `is_the_named_one` says that it may be the one that the variables already name.
    """
    variable = "CI_PROJECT_ID" if is_gitlab(environment) else "GITHUB_REPOSITORY"
    if is_the_named_one and environment.get(variable):
        return environment
    found = _ADDRESS.fullmatch(url or "")
    name = found[1] if found else ""
    if variable == "CI_PROJECT_ID":
        # GitLab may be served from a folder, which is no part of a project's name.
        folder = re.sub(r"^\w+://[^/]*/|api/v4/?$", "", environment.get("CI_API_V4_URL", ""))
        name = name.removeprefix(folder) if (url or "").startswith("http") else name
    return {**environment, variable: name, "CI_MERGE_REQUEST_PROJECT_ID": ""}
