"""Builds real repositories, keys and pull requests, and runs the real command line on them."""

import base64
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ed25519

from tests.support import processes
from wfgov.attest import bundles
from wfgov.attest.signing import load_key

ROOT = Path(__file__).parents[2]
FIXTURES = ROOT / "fixtures"
POLICY = ".wfgov/policy.toml"
READ_ONLY = ["read", "web", "mcp-by-name"]
EVERYTHING = ["read", "web", "write", "execute", "mcp", "mcp-by-name"]


def peer(name):
    """A real program to test against. CI has them all, so there a missing one is a failure."""
    path = shutil.which(
        name, path=os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    )
    if path is None and not os.environ.get("WFGOV_TEST_ALL_PEERS"):
        pytest.skip(f"{name} is not installed")
    assert path, f"{name} is not installed"
    return path


def offline():
    """A command prefix that leaves a program no network."""
    prefix = [peer("unshare"), "-n" if os.geteuid() == 0 else "-rn"]
    if subprocess.run([*prefix, "true"]).returncode and not os.environ.get("WFGOV_TEST_ALL_PEERS"):
        pytest.skip("network namespaces are not available")
    return prefix


def script(body, name="review"):
    return f'let meta = #{{ name: "{name}", description: "A test" }};\n{body}\n'


def js(body, name="review"):
    return f'export const meta = {{name: {json.dumps(name)}, description: "d"}};\n{body}\n'


def step(mode="read-only", prompt="Review the change.", label="reviewer", more=""):
    return (
        f'agent("{prompt}", #{{\n    label: "{label}",\n    capability_mode: "{mode}",{more}\n}});'
    )


def definition(keys="", body="Do the task."):
    return f"---\nname: n\ndescription: d\n{keys}\n---\n{body}\n"


class Result:
    def __init__(self, done):
        self.code, self.out, self.err = done.returncode, done.stdout, done.stderr
        self.text = self.out + self.err
        assert "Traceback" not in self.err, self.err

    def __repr__(self):
        return f"exit {self.code}\n{self.text}"

    @property
    def json(self):
        return json.loads(self.out)

    def rules(self, severity="error"):
        found = self.json["findings"]
        return sorted({x["rule"] for x in found if severity in (None, x["severity"])})


class Repo:
    def __init__(self, root, home, cache):
        self.root, self.home, self.prefix = Path(root), Path(home), []
        self.memory = None
        """The bytes of data that a command may have."""
        self.root.mkdir(parents=True, exist_ok=True)
        self.home.mkdir(parents=True, exist_ok=True)
        self.env = {
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
            "PYTHONPATH": str(ROOT),
            "HOME": str(home),
            "XDG_CACHE_HOME": str(cache),
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_CEILING_DIRECTORIES": str(self.home.parent),
        }
        for role in ("AUTHOR", "COMMITTER"):
            self.env |= {f"GIT_{role}_NAME": "Ana", f"GIT_{role}_EMAIL": "ana@example.com"}

    def at(self, root):
        return Repo(root, self.home, self.env["XDG_CACHE_HOME"])

    def run(self, *command, cwd="", env=None, text=""):
        command = [str(x) for x in (*self.prefix, *command)]
        env = self.env | (env or {})
        return Result(processes.run(command, self.root / cwd, env, text, self.memory))

    def git(self, *args):
        result = self.run("git", *args)
        assert result.code == 0, result
        return result.out.strip()

    def wfgov(self, *args, **options):
        return self.run(*processes.WFGOV, *args, **options)

    def ok(self, *args, **options):
        result = self.wfgov(*args, **options)
        assert result.code == 0, result
        return result

    def check(self, *args, **options):
        result = self.wfgov("check", "--format", "json", *args, **options)
        assert result.code == (1 if result.out and result.rules() else 0), result
        return result

    def errors(self, *args, **options):
        return self.check(*args, **options).rules()

    def permissions(self, target="review", **options):
        return self.ok("show", target, "--format", "json", **options).json["workflows"][0][
            "permissions"
        ]

    def write(self, path, content):
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return file

    def read(self, path):
        return (self.root / path).read_text()

    def append(self, path, text):
        self.write(path, self.read(path) + text)

    def workflow(self, body, name="review"):
        return self.write(f".grok/workflows/{name}.rhai", script(body, name))

    def commit(self, message="Change"):
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--no-verify", "--message", message)
        return self.git("rev-parse", "HEAD")

    def branch(self, name="change", start="main"):
        self.git("switch", "--quiet", "--force-create", name, start)

    def clone(self, name, *options):
        self.git("clone", "--quiet", *options, self.root.as_uri(), self.root.parent / name)
        return self.at(self.root.parent / name)

    def trust_folder(self):
        (self.home / ".grok").mkdir(exist_ok=True)
        with (self.home / ".grok/trusted_folders.toml").open("a") as file:
            file.write(f"[folders.{json.dumps(str(self.root))}]\ntrusted = true\n")

    def key(self, name):
        """The file of a person's private key; the public half is beside it."""
        path = self.home / "keys" / name
        if not path.exists():
            path.parent.mkdir(exist_ok=True)
            key, form = ed25519.Ed25519PrivateKey.generate(), serialization
            path.write_bytes(
                key.private_bytes(
                    form.Encoding.PEM, form.PrivateFormat.OpenSSH, form.NoEncryption()
                )
            )
            public = key.public_key().public_bytes(form.Encoding.OpenSSH, form.PublicFormat.OpenSSH)
            Path(f"{path}.pub").write_bytes(public)
        return path

    def public(self, name):
        return Path(f"{self.key(name)}.pub").read_text()

    def signer(self, name, *keys, admin=False):
        listed = json.dumps([self.public(key) for key in keys or [name]])
        return f"\n[signers.{name}]\nkeys = {listed}\nadmin = {json.dumps(admin)}\n"

    def policy(self, more="", top="", project="acme/app", path=POLICY):
        """Ana is an admin and Bo a signer."""
        signers = self.signer("ana", admin=True) + self.signer("bo")
        self.write(path, f'version = 1\nproject = "{project}"\n{top}\n{signers}\n{more}\n')

    def sign(self, who="ana", *args):
        return self.ok("sign", *(args or ["review"]), "--key", self.key(who), "--yes")

    def sign_policy(self, who="ana", *args):
        return self.ok("policy", "sign", *args, "--key", self.key(who), "--yes")

    def revoke(self, target="review", who="ana", *args):
        return self.ok(
            "revoke", target, "--reason", "It leaks", *args, "--key", self.key(who), "--yes"
        )

    def adopt(self, more="", top="", signers=("ana",), body=None):
        """On main: a policy, and an approved read-only workflow called review."""
        self.policy(more, top)
        self.workflow(body or step())
        for who in signers:
            self.sign(who)
        self.commit("Adopt wfgov")
        return self

    def attestations(self, kind=""):
        return sorted((self.root / bundles.FOLDER).glob(f"{kind}*"))

    def forge(self, who, statement, name="forged"):
        """Sign any statement with any key, as someone who does not go through wfgov could."""
        content = load_key(self.key(who), input).bundle(json.dumps(statement).encode())
        return self.write(f"{bundles.FOLDER}/{name}.sigstore.json", content)


def statement_in(path):
    return json.loads(base64.b64decode(json.loads(path.read_text())["dsseEnvelope"]["payload"]))
