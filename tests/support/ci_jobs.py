"""Runs the steps of the shipped action and recipes, beside an API of canned answers."""

import json
import re
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import yaml

from tests.support.scenario import ROOT


def recipe(name):
    return yaml.safe_load((ROOT / "recipes" / name).read_text())


def github_step(runner, step, context, env=None):
    """Run a step as GitHub does. `context` has the value of each expression in its `env`."""
    own = {
        name: re.sub(r"\$\{\{ (.*?) \}\}", lambda x: str(context[x[1]]), value)
        for name, value in step.get("env", {}).items()
    }
    return runner.run("bash", "-eo", "pipefail", "-c", step["run"], env=(env or {}) | own)


def gitlab_script(runner, lines, env=None):
    """Run a job's lines in one shell, but for those that install."""
    kept = [x for x in lines if not re.match(r"apk add|python -I -m pip install", x)]
    return runner.run("bash", "-eo", "pipefail", "-c", "\n".join(kept), env=env)


def action(runner, temp, policy=""):
    """Run the action's check. Its outputs and its summary are left in `temp`."""
    if not (temp / "wfgov-venv").exists():
        (temp / "wfgov-venv").symlink_to(Path(sys.executable).parents[1])
    request = json.loads(Path(runner.env["GITHUB_EVENT_PATH"]).read_text()).get("pull_request")
    context = {
        "inputs.base": "",
        "inputs.policy": policy,
        "inputs.token": "job-token",
        "inputs.forge-token || env.WFGOV_FORGE_TOKEN": "",
        "github.event.pull_request.number": request["number"] if request else "",
        "github.event.pull_request.base.ref": request["base"]["ref"] if request else "",
        "github.event.pull_request.head.sha": request["head"]["sha"] if request else "",
    }
    env = {name: temp / name for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY")} | {
        "RUNNER_TEMP": temp,
        "GITHUB_SERVER_URL": "https://forge.test",
        "GITHUB_REF": "refs/heads/main",
        "GITHUB_SHA": runner.git("rev-parse", "HEAD"),
    }
    step = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"][1]
    return github_step(runner, step, context, env)


def page(items, query):
    size, number = int(query.get("per_page", 30)), int(query.get("page", 1))
    return items[(number - 1) * size : number * size]


@contextmanager
def api(answers):
    """Yields a URL, and the paths that were posted to. An answer may be a function of the query."""
    posted = []

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            url = urlsplit(self.path)
            found = answers.get(url.path)
            query = dict(parse_qsl(url.query))
            found = found(query) if callable(found) else found
            body = json.dumps(page(found, query) if isinstance(found, list) else found).encode()
            if self.command == "POST":
                posted.append(url.path)
            self.send_response(404 if found is None else 200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        do_GET = do_POST = answer  # noqa: N815

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", posted
        finally:
            server.shutdown()
