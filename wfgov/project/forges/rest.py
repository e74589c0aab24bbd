"""Reads a forge's REST API. The token goes to that API alone, and into no message.

So a message quotes neither an answer nor a library's error: either could repeat the token.
"""

import re
import time
from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple, TypeVar
from urllib.parse import quote, urlsplit

import requests
import tenacity
from pydantic import BaseModel, ValidationError

from wfgov import __version__
from wfgov.model.permissions.wording import listed
from wfgov.support.errors import WfgovError
from wfgov.support.validation import adapter

Answer = TypeVar("Answer", bound=BaseModel)

TRIES = 3
MOST_WAITING = 200
"""Seconds, for all the questions of a run together."""
MOST_PAGES = 100
FULL_PAGES = "per_page=100"
_TIMEOUT = (10, 30)
_TRANSIENT = (
    requests.ConnectionError,
    requests.Timeout,
    requests.exceptions.ChunkedEncodingError,
)


class Access(NamedTuple):
    forge: str
    url: str
    token: str
    carrier: tuple[str, str]
    """The header that carries the token, and what stands before it there."""
    headers: Mapping[str, str]
    missing: list[str]
    """The variables that should have been set."""
    advice: str
    """Which token it takes."""


def step(name: str) -> str:
    """A name as one step of a URL's path."""
    return quote(name, safe="")


class _Session(requests.Session):
    def rebuild_auth(self, prepared_request: Any, response: Any) -> None:
        """Keep the token on a redirect, where requests would put a login from .netrc."""


class Api:
    """Answers are remembered, and nothing is checked or asked before the first question."""

    def __init__(self, access: Access) -> None:
        self._access = access
        self._url = access.url.strip().rstrip("/")
        self._answers: dict[str, requests.Response] = {}
        self._waited = 0.0

    def one(self, kind: type[Answer], path: str, advice: str = "") -> Answer:
        answer: Answer = self._read(kind, self._get(self._url + path, path), path, advice)
        return answer

    def optional(self, kind: type[Answer], path: str, advice: str = "") -> Answer | None:
        """For a question to which 404 means "no"."""
        if self._get(self._url + path, path).status_code == 404:
            return None
        return self.one(kind, path, advice)

    def every(
        self, kind: type[Answer], path: str, advice: str = "", query: str = FULL_PAGES
    ) -> list[Answer]:
        found: list[Answer] = []
        url = f"{self._url}{path}?{query}"
        for _ in range(MOST_PAGES):
            response = self._get(url, path)
            found += self._read(list[kind], response, path, advice)  # type: ignore[valid-type]
            if "next" not in response.links:
                return found
            url = response.links["next"]["url"]
        raise WfgovError(
            f"{self._access.forge} gives more than {MOST_PAGES} pages for {path}",
            "Open a new request for the change, or approve it with: wfgov sign --all",
        )

    @cached_property
    def _session(self) -> requests.Session:
        access = self._access
        if access.missing:
            raise WfgovError(
                f"--reviews cannot ask {access.forge} without {listed(access.missing)}",
                f"Set that in the environment. {access.advice}",
            )
        if not re.fullmatch(r"https?://[^/@?#\s]+(/[^?#\s]*)?", self._url):
            raise WfgovError(
                f"the address of {access.forge}'s API is not a plain http or https URL",
                "Give it with no login and no query.",
            )
        if not re.fullmatch(r"[!-~]+", access.token.strip()):
            raise WfgovError("the token has characters that no token has", access.advice)
        session = _Session()
        # With no adapter for any other address, no redirect and no link can lead there.
        session.adapters.clear()
        session.mount(f"{self._url}/", requests.adapters.HTTPAdapter())
        # A proxy could read the token of a request that is not encrypted.
        session.trust_env = urlsplit(self._url).scheme == "https"
        session.headers.update({"User-Agent": f"wfgov/{__version__}", **access.headers})
        session.auth = self._sign
        return session

    def _sign(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        header, start = self._access.carrier
        request.headers[header] = start + self._access.token.strip()
        return request

    def _get(self, url: str, path: str) -> requests.Response:
        if url in self._answers:
            return self._answers[url]
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(_TRANSIENT)
            | tenacity.retry_if_result(lambda x: x.status_code >= 500 or _is_limited(x)),
            wait=_pause,
            stop=lambda state: (
                state.attempt_number >= TRIES or self._waited + state.upcoming_sleep > MOST_WAITING
            ),
            sleep=self._sleep,
            retry_error_callback=lambda state: state.outcome and state.outcome.result(),
        )
        forge = self._access.forge
        try:
            self._answers[url] = retrying(self._session.get, url, timeout=_TIMEOUT)
        except (requests.exceptions.InvalidSchema, requests.exceptions.MissingSchema):
            raise WfgovError(
                f"{forge}'s answer for {path} leads away from {self._url}, and was not followed",
                "Give the address that the API itself uses.",
            ) from None
        except (OSError, ValueError) as error:
            raise WfgovError(
                f"{forge} cannot be reached at {self._url} ({type(error).__name__})",
                "Check the address, the proxy and REQUESTS_CA_BUNDLE, and run the job again.",
            ) from None
        return self._answers[url]

    def _sleep(self, seconds: float) -> None:
        self._waited += seconds
        time.sleep(seconds)

    def _read(self, kind: Any, response: requests.Response, path: str, advice: str = "") -> Any:
        forge, status = self._access.forge, response.status_code
        if _is_limited(response):
            minutes = int(_asked_to_wait(response) or 0) // 60 + 1
            raise WfgovError(
                f"{forge}'s rate limit is reached ({status} for {path})",
                f"Run the job again in {minutes} min, or put another token in WFGOV_FORGE_TOKEN.",
            )
        if status >= 500:
            raise WfgovError(f"{forge} failed with {status} for {path}", "Run the job again later.")
        if status != 200:
            raise WfgovError(
                f"{forge} answered {status} for {path}",
                advice
                or f"Check that it exists, and that the token sees it. {self._access.advice}",
            )
        try:
            return adapter(kind).validate_json(response.content)
        except ValidationError as error:
            place = ".".join(map(str, error.errors()[0]["loc"])) or "its start"
            raise WfgovError(
                f"the answer for {path} is not {forge}'s, at {place}",
                f"Check that {self._url} is the address of the API.",
            ) from None


def _is_limited(response: requests.Response) -> bool:
    # GitHub also refuses with 403, and for its secondary limits may say why only in words.
    return response.status_code == 429 or (
        response.status_code == 403
        and (_asked_to_wait(response) is not None or b"rate limit" in response.content.lower())
    )


def _asked_to_wait(response: requests.Response) -> float | None:
    headers = response.headers
    if re.fullmatch("[0-9]{1,12}", after := headers.get("retry-after", "")):
        return int(after)
    reset = headers.get("x-ratelimit-reset", "")
    if headers.get("x-ratelimit-remaining") == "0" and re.fullmatch("[0-9]{1,12}", reset):
        return max(int(reset) + 1 - time.time(), 0)
    return None


def _pause(state: tenacity.RetryCallState) -> float:
    backoff = 2.0 ** (state.attempt_number - 1)
    if state.outcome and not state.outcome.failed and _is_limited(state.outcome.result()):
        asked = _asked_to_wait(state.outcome.result())
        return 60 * backoff if asked is None else asked
    return backoff / 2
