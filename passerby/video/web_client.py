"""Makes a camera's HTTP requests, each over a checked connection, and logs in when asked to."""

from typing import Any
from urllib.parse import urljoin, urlsplit

import requests
import urllib3
from requests.adapters import HTTPAdapter
from requests.auth import AuthBase, HTTPBasicAuth, HTTPDigestAuth

from passerby.config import address
from passerby.config.cameras import Camera
from passerby.video import tls
from passerby.video.faults import SourceError, explain, refusal, untrusted
from passerby.video.known_certificates import Remember

_MAX_REQUESTS = 10
"""For one address: its redirections, and the one that a login answers."""
_ALGORITHMS = ("MD5", "MD5-SESS", "SHA-256")


class WebClient:
    """Keeps its connections open between requests. The login goes only to the camera's own host."""

    def __init__(self, source: str, camera: Camera, remember: Remember, timeout_s: float) -> None:
        self.source, self.timeout_s = source, timeout_s
        self._camera, self._remember = camera, remember
        self._login = address.login(camera.with_login(source))
        self._auth: AuthBase | None = None
        self._adapter = _Adapter()
        self._session = requests.Session()
        self._session.trust_env = False  # It would send the logins in ~/.netrc.
        self._session.mount("https://", self._adapter)
        self._session.headers["Accept-Encoding"] = "identity"

    def get(self, url: str, byte_range: str | None = None) -> requests.Response:
        """Returns a reply whose body is yet to be read. Raises SourceError."""
        headers = {"Range": f"bytes={byte_range}"} if byte_range else {}
        for _ in range(_MAX_REQUESTS):
            try:
                reply = self._request(address.without_login(url), headers)
            except requests.exceptions.SSLError:
                raise untrusted(self.source) from None
            except (OSError, ValueError) as error:
                raise explain(self.source, error) from None
            if reply.ok and not reply.is_redirect:
                return reply
            reply.close()
            if reply.is_redirect:
                url = urljoin(reply.url, reply.headers["Location"])
            elif reply.status_code == 401 and not self._auth and self._may_log_in(url):
                self._auth = self._login_for(reply.headers.get("WWW-Authenticate", ""))
            else:
                raise refusal(self.source, reply.status_code)
        raise SourceError(self.source, "the camera redirects without end. Check the path")

    def close(self) -> None:
        self._session.close()

    def _request(self, url: str, headers: dict[str, str]) -> requests.Response:
        verify: bool | str = False
        if address.scheme(url) == "https":
            trusts, place = self._adapter.trusts, address.host_and_port(url)
            if place not in trusts:
                trusts[place] = tls.trust_for(url, self._camera, self._remember, self.timeout_s)
            verify = trusts[place].authorities or False
            if trusts[place] == tls.Trust():  # The owner has asked for no check.
                urllib3.disable_warnings(urllib3.exceptions.InsecureRequestWarning)
        proxy = requests.utils.get_environ_proxies(url).get("http")
        return self._session.get(
            url,
            headers=headers,
            auth=self._auth if self._may_log_in(url) else None,
            proxies={"all": proxy} if proxy else {},
            verify=verify,
            timeout=self.timeout_s,
            stream=True,
            allow_redirects=False,
        )

    def _may_log_in(self, url: str) -> bool:
        own, other = (urlsplit(address.without_login(each)) for each in (self.source, url))
        is_as_safe = other.scheme in ("https", own.scheme)
        return self._login is not None and other.hostname == own.hostname and is_as_safe

    def _login_for(self, challenges: str) -> AuthBase:
        name, password = self._login or ("", "")
        if "digest " in challenges.lower():
            return _Digest(name, password)
        return HTTPBasicAuth(name.encode(), password.encode())


class _Digest(HTTPDigestAuth):
    def handle_401(self, r: requests.Response, **kwargs: Any) -> requests.Response:
        """Answers the first challenge that it can. The base class would mix several up."""
        offered = r.raw.headers.getlist("WWW-Authenticate")
        r.headers["WWW-Authenticate"] = next(filter(_is_usable, offered), "")
        return super().handle_401(r, **kwargs)


def _is_usable(challenge: str) -> bool:
    kind, _, rest = challenge.partition(" ")
    said = requests.utils.parse_dict_header(rest)
    is_known = (said.get("algorithm") or "MD5").upper() in _ALGORITHMS
    return kind.lower() == "digest" and is_known and said.keys() >= {"realm", "nonce"}


class _Adapter(HTTPAdapter):
    """Has each new connection's certificate checked as its host's trust says."""

    def __init__(self) -> None:
        super().__init__()
        self.trusts: dict[tuple[str, int], tls.Trust] = {}

    def build_connection_pool_key_attributes(
        self, request: requests.PreparedRequest, verify: bool | str, cert: Any = None
    ) -> tuple[Any, Any]:
        host, pool = super().build_connection_pool_key_attributes(request, verify, cert)
        trust = self.trusts[address.host_and_port(request.url or "")]
        return host, {
            **pool,
            "ssl_context": trust.context(),
            "assert_fingerprint": trust.fingerprint,
        }
