"""What `init --reviews` wrote, and what is left for a person to do."""

from __future__ import annotations

from typing import TYPE_CHECKING

from wfgov.report.terminal import clean
from wfgov.support.shell import staging

if TYPE_CHECKING:
    from wfgov.actions.init_reviews import ReviewsAdded

_SETTINGS = {
    "github": [
        "On GitHub, require the check `wfgov` on {branch}, once these files are merged.",
        "A public repository must also allow pull_request_target in its Actions policy.",
    ],
    "gitlab": [
        "On GitLab, protect {branch}, and turn on `Pipelines must succeed`.",
        "Add the CI variable WFGOV_FORGE_TOKEN (Reporter, read_api) for the environment `wfgov`.",
        "After an approval, retry the job.",
        "A merge request can edit its own CI, until that is kept in another project.",
    ],
}


def render_reviews(added: ReviewsAdded) -> list[str]:
    who = [*added.approvers, *["a code owner"] * added.code_owners]
    if who:
        lines = [f"A review now approves, if it is by {' or '.join(who)}."]
    else:
        lines = [
            "Nobody's review approves yet. Add a CODEOWNERS file, or run: "
            "wfgov init --reviews --approver LOGIN"
        ]
    if added.written:
        wrote = "Wrote the CI files" + (", which git ignores" if added.is_ignored else "")
        lines.append(f"{wrote}. To commit them too: {staging(added.written, added.is_ignored)}")
    lines += [
        f"Left {path} as it is. For wfgov's own, move it away and run: wfgov init --reviews"
        for path in added.kept
    ]
    if added.to_include:
        lines.append(f"Add to `include` in your CI configuration: - local: {added.to_include}")
    if added.lacks_source:
        lines.append(
            "CI cannot install wfgov yet, since this copy names no pushed commit. "
            "Run: wfgov init --reviews --source URL@COMMIT"
        )
    if added.forge:
        lines += [x.format(branch=added.default_branch) for x in _SETTINGS[added.forge]]
    else:
        lines += [
            "No CI file was written, since origin names no known forge. Run one of:",
            *(f"  wfgov init --reviews --forge {forge}" for forge in _SETTINGS),
        ]
    if added.forge == "github" and any("/" in x for x in added.approvers):
        lines.append("For teams, add the secret WFGOV_FORGE_TOKEN: a token that can read members.")
    if added.needs_signature:
        lines.append("An admin approves the policy's edit with: wfgov policy sign")
    return [clean(x) for x in lines]
