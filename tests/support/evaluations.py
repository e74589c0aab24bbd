"""Scores findings against known defects, through the command line."""

import json

DEFECTS = [
    {"id": "sql", "path": "app/db.py", "line": 40, "end_line": 44, "match": "Injection"},
    {"id": "race", "path": "app/db.py", "line": 46},
    {"id": "leak", "path": "app/my file.py"},
]


def evaluate(repo, findings, *args, defects=DEFECTS, encoding="utf-8"):
    given = repo.at(repo.home)
    files = [
        given.write(name, (x if isinstance(x, str) else json.dumps(x)).encode(encoding))
        for name, x in (("defects.json", defects), ("findings.json", findings))
    ]
    return repo.wfgov("eval", "review", "--defects", files[0], "--findings", files[1], *args)


def scored(repo, findings, **options):
    found = evaluate(repo, findings, "--format", "json", **options).json["evaluations"][0]
    return found["caught"], found["missed"], len(found["false_findings"])
