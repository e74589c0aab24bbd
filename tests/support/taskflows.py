"""Writes Taskflow's flows."""

import json


def phase(name="look", agent="critic", **more):
    return {"id": name, "agent": agent, "task": f"Do {name}.", **more}


def script(run, **more):
    return {"id": "build", "type": "script", "run": run, **more}


def use(name, **more):
    return {"id": name, "type": "flow", "use": name, **more}


def save(repo, *phases, name="review", path=None, **top):
    text = json.dumps({"name": name, **top, "phases": phases}, indent=2)
    repo.write(path or f".pi/taskflows/{name}.json", text)


def approve(repo, more=""):
    repo.policy(more)
    repo.sign("ana", "--all")
    repo.commit()
