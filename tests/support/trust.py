"""What the tests of the security model's table share."""

PATH = ".grok/workflows/review.rhai"
TWO = "[approval]\nthreshold = 2"
EXPANSION, UNAPPROVED, REVOKED = (
    ["permission-expansion"],
    ["unapproved-revision"],
    ["revoked-revision"],
)


def pr(repo, *args):
    repo.commit()
    return repo.errors("--base", "main", *args)


def merge(repo, branch="change"):
    repo.commit()
    repo.git("switch", "-q", "main")
    repo.git("merge", "-q", "--no-ff", "-m", "Merge", branch)
