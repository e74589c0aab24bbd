"""A repository on a stand-in forge: its requests, reviews and merges, and the CI jobs for them."""

import itertools
import json

from tests.support.forges import TOKEN, Proposal, Verdict
from tests.support.scenario import definition, js

REVIEWS = '[reviews]\napprovers = ["bo", "dee"]\n'


class Workflow:
    """A new workflow, which rests on a definition in the base."""

    rule, path, rests_on = (
        "permission-expansion",
        ".claude/workflows/fix.js",
        ".claude/agents/helper.md",
    )

    def lay_base(self, repo, version=1):
        repo.write(
            self.rests_on,
            definition("tools: Read" + ", Bash" * (version - 1)).replace("name: n", "name: helper"),
        )

    def gain(self, repo, version=1):
        call = 'await agent("Fix it.", {agentType: "helper"});\n'
        repo.write(self.path, js(call * version, "fix"))


class Setup:
    """A new hook, which runs a script in the base."""

    rule, path, rests_on = "setup-expansion", ".claude/settings.json", "scripts/tidy.sh"

    def lay_base(self, repo, version=1):
        repo.write(self.rests_on, f"echo {version}\n")

    def gain(self, repo, version=1):
        hook = {"type": "command", "command": f"sh {self.rests_on} {version}"}
        repo.write(self.path, json.dumps({"hooks": {"Stop": [{"hooks": [hook]}]}}))


SUBJECTS = {"workflow": Workflow(), "set-up": Setup()}


class Project:
    """`origin` is the repository on the forge. A request's commits are on none of its branches."""

    def __init__(self, origin, forge, subject):
        self.origin, self.forge, self.subject = origin, forge, subject
        self._clock, self._jobs = itertools.count(1_750_000_000, 60), itertools.count()

    def _tick(self):
        now = next(self._clock)
        self.origin.env["GIT_COMMITTER_DATE"] = f"{now} +0000"
        return now

    def adopt(self, table=REVIEWS, files=None):
        self.origin.policy(table)
        self.subject.lay_base(self.origin)
        for path, text in (files or {}).items():
            self.origin.write(path, text)
        self.commit()
        return self

    def commit(self):
        self._tick()
        return self.origin.commit()

    def open(self, author="eve", files=None):
        """A request for the subject's gain."""
        proposal = Proposal(len(self.forge.proposals) + 7, author)
        self.forge.proposals[proposal.number] = proposal
        self.push(proposal, files, version=1, start="main")
        return proposal

    def push(self, proposal, files=None, version=None, start=None):
        self.origin.git("switch", "--quiet", "--detach", start or proposal.head)
        if version:
            self.subject.gain(self.origin, version)
        for path, text in (files or {}).items():
            self.origin.write(path, text)
        self.publish(proposal, self.commit())

    def publish(self, proposal, commit, target="main"):
        now = self._tick()
        proposal.pushes.append((commit, now))
        proposal.starts[now] = self.origin.git("merge-base", target, commit)
        self.origin.git("update-ref", f"refs/pull/{proposal.number}/head", commit)
        self.origin.git("switch", "--quiet", "main")

    def retarget(self, proposal, target):
        self.publish(proposal, proposal.head, target)
        proposal.retargeted.append(proposal.pushes[-1][1])

    def review(self, proposal, account="bo", state="APPROVED"):
        proposal.verdicts.append(Verdict(account, state, proposal.head, self._tick()))

    def _joined(self, start, other):
        self._tick()
        self.origin.git("switch", "--quiet", "--detach", start)
        self.origin.git("merge", "--quiet", "--no-ff", "--no-edit", other)
        commit = self.origin.git("rev-parse", "HEAD")
        self.origin.git("switch", "--quiet", "main")
        return commit

    def update_from_base(self, proposal):
        """As GitHub is reported to, it moves the reviews to the merge."""
        self.publish(proposal, self._joined(proposal.head, "main"))
        for verdict in proposal.verdicts:
            verdict.commit = proposal.head

    def merge(self, proposal, how="merge"):
        """Returns the tip from before."""
        git, before = self.origin.git, self.origin.git("rev-parse", "main")
        self._tick()
        if how == "squash":
            git("merge", "--quiet", "--squash", proposal.head)
            self.commit()
        elif how == "rebase":
            git("cherry-pick", "--allow-empty", f"main..{proposal.head}")
        else:
            git("merge", "--quiet", "--no-ff", "--no-edit", proposal.head)
        proposal.merged_as = git("rev-list", "--first-parent", f"{before}..main").split()
        return before

    def check(self, proposal, env=None):
        number = proposal.number
        request = {"number": number, "user": {"login": proposal.author}}
        request |= {"base": {"ref": "main"}, "head": {"sha": proposal.head}}
        if self.forge.name == "github":
            return self._on_github("pull_request_target", {"pull_request": request}, "main", env)
        return self._on_gitlab(proposal.head, self._merge_request(number) | (env or {}))

    def check_in_queue(self, proposal):
        base, entry = self.origin.git("rev-parse", "main"), self._joined("main", proposal.head)
        if self.forge.name == "github":
            ref = f"refs/heads/gh-readonly-queue/main/pr-{proposal.number}-{base}"
            group = {"base_sha": base, "head_sha": entry, "head_ref": ref}
            return self._on_github("merge_group", {"merge_group": group}, entry)
        train = {
            "CI_MERGE_REQUEST_EVENT_TYPE": "merge_train",
            "CI_MERGE_REQUEST_TARGET_BRANCH_SHA": base,
        }
        return self._on_gitlab(entry, self._merge_request(proposal.number) | train)

    def check_push(self, before):
        if self.forge.name == "github":
            event = {"ref": "refs/heads/main", "before": before}
            return self._on_github("push", event | {"repository": {"default_branch": "main"}})
        push = {"CI_PIPELINE_SOURCE": "push", "CI_COMMIT_BRANCH": "main"}
        return self._on_gitlab("main", push | {"CI_COMMIT_BEFORE_SHA": before})

    def _merge_request(self, number):
        # Whoever runs the job again is its user, so that says nothing of the author.
        return {
            "CI_MERGE_REQUEST_IID": str(number),
            "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main",
            "CI_MERGE_REQUEST_PROJECT_ID": "42",
            "GITLAB_USER_LOGIN": "ana",
        }

    def _on_github(self, name, event, commit="main", env=None):
        file = self.origin.home / "event.json"
        file.write_text(json.dumps(event))
        variables = {"GITHUB_EVENT_NAME": name, "GITHUB_EVENT_PATH": str(file)}
        return self._job(commit, variables | (env or {}))

    def _on_gitlab(self, commit, variables):
        return self._job(commit, {"GITLAB_CI": "true", "CI_DEFAULT_BRANCH": "main"} | variables)

    def clone(self, *options):
        return self.origin.clone(f"job-{next(self._jobs)}", *options)

    def _job(self, commit, variables):
        """In a shallow checkout, as a CI makes one."""
        job = self.clone("--depth=1")
        if commit != "main":
            job.git("fetch", "--quiet", "--depth=1", "origin", commit)
            job.git("switch", "--quiet", "--detach", commit)
        env = {"CI": "true"} | self.forge.variables | variables
        result = job.wfgov("check", "--fetch", "--reviews", "--format", "json", env=env)
        assert TOKEN not in result.text
        return result
