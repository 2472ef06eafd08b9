"""Where the daemons are and how to be admitted, from the options or the environment."""

import ipaddress
import os
import re
import ssl
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from ._errors import SettleError

Place = str | os.PathLike[str]

_DEFAULT_SOCKET = "/run/settle/settle.sock"
_VISIBLE_ASCII = re.compile(r"[!-~]+")


@dataclass(frozen=True)
class SocketAddress:
    name: str


@dataclass(frozen=True)
class HttpAddress:
    name: str
    host: str
    port: int
    authority: str
    path: str
    tls: ssl.SSLContext | None
    token: str = field(repr=False)


Address = SocketAddress | HttpAddress


def find_addresses(places: Sequence[Place], token: str | None, token_file: Place | None,
                   ca_file: Place | None, plain_http: bool | None) -> list[Address]:
    if plain_http is None:
        plain_http = os.environ.get("SETTLE_PLAIN_HTTP") == "true"
    ca_file = ca_file or os.environ.get("SETTLE_CA_FILE") or None
    names = [os.fspath(place) for place in places] or [_from_environment()]
    return [_http(name, _token(token, token_file), ca_file, plain_http) if "://" in name
            else SocketAddress(name) for name in names]


def _from_environment() -> str:
    url, path = os.environ.get("SETTLE_URL"), os.environ.get("SETTLE_SOCKET")
    if url and path:
        raise SettleError("invalid", "SETTLE_URL and SETTLE_SOCKET are both set; unset one")
    if url and "://" not in url:
        raise SettleError("invalid", "SETTLE_URL must begin with http:// or https://")
    return url or path or _DEFAULT_SOCKET


def _token(token: str | None, file: Place | None) -> str:
    if token is None and file is None:
        token, file = os.environ.get("SETTLE_TOKEN"), os.environ.get("SETTLE_TOKEN_FILE")
    if token and file:
        raise SettleError("invalid", "there is both a token and a token file; give one")
    if file:
        try:
            token = Path(file).read_text("ascii", "replace")
        except OSError as error:
            # Without the name, which may be a token in the wrong place.
            raise SettleError("invalid", f"cannot read the token file: {error.strerror}") from None
    if not token:
        raise SettleError("invalid", "a URL needs a token: give token or token_file, or set "
                                     "SETTLE_TOKEN or SETTLE_TOKEN_FILE")
    if not _VISIBLE_ASCII.fullmatch(token.strip()):
        raise SettleError("invalid", "the token must be one word of ASCII")
    return token.strip()


def _http(url: str, token: str, ca_file: Place | None, plain_http: bool) -> HttpAddress:
    # A URL that is refused is not quoted, since it may hold a secret.
    malformed = SettleError("invalid", "a URL must be http[s]://HOST[:PORT][/PATH]")
    try:
        parts = urlsplit(url)
        host, port = parts.hostname or "", parts.port
        host.encode("idna")
    except ValueError:
        raise malformed from None
    if (parts.scheme not in ("http", "https") or not host or "@" in parts.netloc or parts.query
            or parts.fragment or not _VISIBLE_ASCII.fullmatch(url)):
        raise malformed
    tls = _tls(ca_file) if parts.scheme == "https" else None
    if not (tls or plain_http or _is_loopback(host)):
        raise SettleError("invalid", f"{url} would get the token unencrypted; use https://, or "
                                     "give plain_http=True or set SETTLE_PLAIN_HTTP=true")
    return HttpAddress(url, host, port or (443 if tls else 80), parts.netloc,
                       parts.path.rstrip("/") + "/rpc", tls, token)


def _tls(ca_file: Place | None) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise SettleError("invalid", f"cannot read certificates from {ca_file}: {error}") from None


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
