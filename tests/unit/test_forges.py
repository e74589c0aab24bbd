"""The forges' clients: where the token goes, how long they wait, and what they make of answers."""

import json
import os
import time

import jsonschema
import pytest

from tests.support.forges import FORGES, TOKEN, Fault, Proposal, Server, Verdict
from tests.support.openapi import VARIABLES, description
from wfgov.project.ci import current_event
from wfgov.project.forges import rest
from wfgov.project.forges.connect import connect, for_repository
from wfgov.support.errors import WfgovError

A, B, C = (letter * 40 for letter in "abc")
on_github = pytest.mark.parametrize("forge", ["github"], indirect=True)
on_gitlab = pytest.mark.parametrize("forge", ["gitlab"], indirect=True)


@pytest.fixture(params=FORGES)
def forge(request):
    with FORGES[request.param]() as forge:
        forge.proposals[7] = Proposal(7, "Eve", [(A, 100)], [Verdict("Bo", "APPROVED", A, 200)])
        yield forge


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    waits = []
    monkeypatch.setattr(rest.time, "sleep", waits.append)
    return waits


def approvals(forge, **more):
    client = connect(forge.variables | more)
    return client.approvals(client.request(7))


def failure(forge, **more):
    with pytest.raises(WfgovError) as caught:
        approvals(forge, **more)
    said = f"{caught.value.message} {caught.value.next_step}"
    assert caught.value.next_step
    assert TOKEN not in said
    return said


def test_nothing_is_asked_early_or_twice(forge):
    client = connect(forge.variables)
    assert not forge.asked
    assert client.request(7) == client.request(7) == (7, "eve", A, "main")
    assert len(forge.asked) == 1


@pytest.mark.parametrize("way", ["Location", "Link"])
def test_the_token_does_not_follow_to_another_origin(forge, way):
    with Server() as other:
        url = f"{other.url}{forge.prefix}/x?echo={TOKEN}"
        away = 302, {"Location": url}
        if way == "Link":
            away = 200, {"Link": f'<{url}>; rel="next"'}
        forge.faults = [Fault("/review", *away, body=b"[]")]
        assert "was not followed" in failure(forge)
        assert not other.asked


def test_a_move_within_the_api_is_followed_and_netrc_is_not_read(forge, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login me password other\n")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    client = connect(forge.variables)
    # As for https, where the environment names the proxy and the certificates.
    for name in [x for x in os.environ if x.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    client._api._session.trust_env = True
    path = "/repos/acme/app/pulls" if forge.name == "github" else "/projects/42/merge_requests"
    forge.faults = [Fault("/8", 301, {"Location": f"{forge.url}{path}/7"})]
    assert client.request(8).number == 7
    assert not any("Basic" in str(headers) for _, headers in forge.asked)


def test_a_proxy_gets_no_token_in_the_clear(forge, monkeypatch):
    with Server() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "")
        assert approvals(forge)
        assert not proxy.asked


@on_github
def test_which_token_is_taken(forge):
    assert approvals(forge, GITHUB_TOKEN="weak", WFGOV_FORGE_TOKEN=f"{TOKEN}\n")
    assert "401" in failure(forge, WFGOV_FORGE_TOKEN="wrong")
    assert "characters" in failure(forge, GITHUB_TOKEN=f"{TOKEN}\nX: y")
    assert "without GITHUB_TOKEN" in failure(forge, GITHUB_TOKEN="")
    assert "without GITHUB_API_URL" in failure(forge, GITHUB_API_URL="")
    assert "no login" in failure(forge, GITHUB_API_URL=forge.url.replace("//", f"//me:{TOKEN}@"))


@pytest.mark.parametrize(
    ("status", "headers", "body", "expected", "said"),
    [
        (429, {"retry-after": 7, "x-ratelimit-remaining": 0}, None, [7, 7], "rate limit"),
        (403, {"retry-after": 150}, None, [150], "rate limit"),
        (429, {"retry-after": 3600}, None, [], "again in 61 min"),
        (429, {"retry-after": "soon"}, None, [60, 120], "rate limit"),
        (403, {}, {"message": "You have exceeded a secondary rate limit"}, [60, 120], "rate limit"),
        (403, {"x-ratelimit-remaining": 9}, None, [], "answered 403"),
        (502, {}, None, [0.5, 1], "failed with 502"),
        (200, {}, b"<html>", [], "address of the API"),
        (200, {}, {"number": TOKEN, "iid": TOKEN}, [], "address of the API"),
    ],
)
def test_waiting_is_bounded(forge, waits, status, headers, body, expected, said):
    forge.faults = [Fault("/7", status, headers, body)]
    assert said in failure(forge)
    assert waits == expected


@on_github
def test_it_waits_for_a_reset_that_is_near(forge, waits):
    spent = {"x-ratelimit-remaining": 0, "x-ratelimit-reset": int(time.time()) + 100}
    forge.faults = [Fault("/7", 403, spent, times=1)]
    assert approvals(forge)
    assert [round(x, -2) for x in waits] == [100]


@on_github
def test_pages_that_never_end(forge):
    forge.faults = [Fault("/reviews", 200, {"Link": f'<{forge.url}/reviews>; rel="next"'}, b"[]")]
    assert "more than 100 pages" in failure(forge)


@on_github
def test_a_draft_that_is_submitted_late_is_the_latest_verdict(forge):
    forge.proposals[7].verdicts.insert(0, Verdict("Bo", "CHANGES_REQUESTED", A, 300))
    assert approvals(forge) == []


@on_github
def test_another_repositorys_request_is_not_behind_a_commit(forge):
    forge.proposals[7].merged_as = [B]
    forge.proposals[8] = Proposal(8, "eve", [(A, 1)], [], [B], "upstream/app")
    assert [x.number for x in connect(forge.variables).requests_behind(B)] == [7]


def test_a_member_is_not_one_whose_name_is_alike(forge):
    forge.teams["acme/security"] = {"cyrus", "dee"}
    client = connect(forge.variables)
    assert [client.is_member("@Acme/Security", x) for x in ("cy", "dee")] == [False, True]


@on_gitlab
@pytest.mark.parametrize(
    ("pushes", "gives_times", "commit"),
    [
        ([(A, 50), (B, 100), (C, 300)], True, B),
        ([(A, 100), (B, 200)], True, None),
        ([(A, 300)], True, None),
        ([(A, 100), (A, 300)], False, A),
        ([(A, 50), (B, 100)], False, None),
    ],
)
def test_what_an_approval_was_given_for(forge, pushes, gives_times, commit):
    forge.proposals[7].pushes, forge.gives_times, forge.page_size = pushes, gives_times, 1
    assert [(x.account, x.commit) for x in approvals(forge)] == [("bo", commit)]


@pytest.mark.parametrize(
    ("api", "url", "name"),
    [
        ("", "https://me:secret@forge.example/acme/app.git", "acme/app"),
        ("", "git@forge.example:acme/my.app", "acme/my.app"),
        ("", "ssh://git@forge.example:22/acme/app.git/", "acme/app"),
        ("", "/srv/acme/app", ""),
        ("https://forge.example/lab/api/v4", "https://forge.example/lab/a/b/c.git", "a/b/c"),
        ("https://forge.example/api/v4", "https://forge.example/a/b.git", "a/b"),
    ],
)
def test_a_repositorys_name_in_its_url(api, url, name):
    variables = for_repository({"CI_API_V4_URL": api, "GITHUB_REPOSITORY": "x/y"}, url, False)
    assert variables["CI_PROJECT_ID" if api else "GITHUB_REPOSITORY"] == name


def test_the_event_of_a_review_names_its_request(tmp_path):
    file = tmp_path / "event.json"
    file.write_text(json.dumps({"pull_request": {"number": 7, "base": {"ref": "main"}}}))
    variables = {"GITHUB_EVENT_NAME": "pull_request_review", "GITHUB_EVENT_PATH": str(file)}
    assert current_event({"CI": "true"} | variables).request == 7


def test_the_description_refuses_what_the_forge_does_not_have(forge):
    described = description(forge.name)
    if described is None:
        # No package carries GitLab's.
        assert forge.name == "gitlab" or not os.environ.get("WFGOV_TEST_ALL_PEERS")
        pytest.skip(f"{VARIABLES[forge.name]} names no description")
    approvals(forge)
    target, status, answer = forge.exchanges[0]
    described.check(target, status, answer)
    for wrong in (f"{target}/nothing", f"{target}?nothing=1", f"{target}x"):
        with pytest.raises(AssertionError):
            described.check(wrong, status, answer)
    for wrong in (answer | {"nothing": 1}, answer | {"id": "one"}, [answer]):
        with pytest.raises(jsonschema.ValidationError):
            described.check(target, status, wrong)
