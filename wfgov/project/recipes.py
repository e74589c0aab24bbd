"""The shipped CI recipes, filled in for one repository."""

from __future__ import annotations

import json
import re
from typing import Literal, NamedTuple

from wfgov.project.installation import Source
from wfgov.support.resources import shipped_text

Forge = Literal["github", "gitlab"]

GITLAB_ENTRY = ".gitlab-ci.yml"
GITLAB_JOBS = ".gitlab/wfgov.yml"
CHECK_FILES: dict[Forge, str] = {"github": ".github/workflows/wfgov.yml", "gitlab": GITLAB_JOBS}
_RECIPES: dict[Forge, dict[str, str]] = {
    "github": {
        CHECK_FILES["github"]: "github-workflow.yml",
        ".github/workflows/wfgov-review.yml": "github-review.yml",
        ".github/workflows/wfgov-rerun.yml": "github-rerun.yml",
    },
    "gitlab": {GITLAB_JOBS: "gitlab-ci.yml"},
}
_ACTION = "OWNER/wfgov@COMMIT"
_REQUIREMENT = "git+https://HOST/wfgov.git@COMMIT"
# A local action must lie in the workspace, and no change can put a file under .git.
_FETCHED_ACTION = """\
      - name: Fetch wfgov
        run: |
          git clone --quiet --no-checkout {url} .git/wfgov-action
          git -C .git/wfgov-action switch --quiet --detach {commit}
      - uses: ./.git/wfgov-action # zizmor: ignore[self-repository]
"""


class Project(NamedTuple):
    forge: Forge
    server: str
    default_branch: str


def ci_files(project: Project, source: Source | None) -> dict[str, str]:
    """Each file's text, by its path. With no source, a placeholder stays in its stead."""
    files = {
        path: _filled(shipped_text(f"recipes/{recipe}"), project, source)
        for path, recipe in _RECIPES[project.forge].items()
    }
    if project.forge == "gitlab":
        files[GITLAB_ENTRY] = f"include:\n  - local: {GITLAB_JOBS}\n"
    return files


def _filled(text: str, project: Project, source: Source | None) -> str:
    if source:
        text = text.replace(_REQUIREMENT, f"git+{source.url}@{source.commit}")
        # GitHub finds an action by name only on its own server.
        if source.remote.server == project.server:
            text = text.replace(_ACTION, f"{source.remote.path}@{source.commit}")
        else:
            fetched = _FETCHED_ACTION.format(url=source.url, commit=source.commit)
            text = text.replace(f"      - uses: {_ACTION}\n", fetched)
    if project.default_branch == "main":
        return text
    # GitHub reads the name as a pattern.
    pattern = re.sub(r"[+!]", r"\\\g<0>", project.default_branch)
    listed = json.dumps([pattern], ensure_ascii=False)
    return text.replace("branches: [main]", f"branches: {listed}")
