"""Who gets in on the port: `Host` and `Origin` must be ours, and then the token must be right."""

import contextlib
import hmac
import ipaddress
import os
import secrets
import socket
import tempfile
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import urlsplit

from gateway.api.routes import HttpRequest, HttpResponse
from gateway.protocol.errors import UsageError
from gateway.runtime import home


class Access:
    def __init__(self, name: str, bound: str, port: int, no_auth: bool, origins: Sequence[str]) -> None:
        """`name` is what `--host` said, and `bound` the address that it stands for."""
        address = ipaddress.ip_address(bound)
        self._token = None if no_auth else _token(Path(home.private(), "token"))
        # Addresses get printed, and editors copy stderr to their logs. So they carry one that dies with the process.
        self._passing_token = secrets.token_urlsafe(32)
        self._origins = {_origin(origin) for origin in origins}
        self._on_loopback, self._port = address.is_loopback, port
        self._names = {"localhost", name.lower(), *(urlsplit(origin).hostname for origin in self._origins)}
        if not address.is_loopback:
            self._names.add(socket.gethostname().lower())
        self.listening = _url(bound, port)
        self._reachable = _url("localhost" if address.is_unspecified else bound, port)

    def url(self, path: str) -> str:
        """An address that a browser can open."""
        token = f"{'&' if '?' in path else '?'}token={self._passing_token}" if self._token else ""
        return f"{self._reachable}{path}{token}"

    def stranger(self, request: HttpRequest) -> HttpResponse | None:
        """The refusal of a request that a foreign web page may have caused."""
        host, origin = request.headers.get("host", "").lower(), request.headers.get("origin")
        if not self._is_our_name(host):
            return HttpResponse("This Host is not ours: use localhost, or name it with --allow-origin.\n", 403)
        own = {f"http://{name}" for name in (host, f"localhost:{self._port}", f"127.0.0.1:{self._port}")}
        if origin is not None and origin.lower() not in own | self._origins:
            return HttpResponse("This Origin is not allowed: name it with --allow-origin.\n", 403)
        return None

    def unknown(self, request: HttpRequest) -> HttpResponse | None:
        """The refusal of a request without the token."""
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        given = bearer.strip() if scheme.lower() == "bearer" else request.query.get("token", "")
        ours = (self._token or "", self._passing_token)
        if self._token is None or any(hmac.compare_digest(given.encode(errors="replace"), t.encode()) for t in ours):
            return None
        advice = "Send the content of the file `token` in GATEWAY_HOME, as `Authorization: Bearer` or as ?token=.\n"
        return HttpResponse(advice, 401, headers={"www-authenticate": "Bearer"})

    def cors(self, request: HttpRequest) -> dict[str, str]:
        """The headers without which a browser would keep our answer from an allowed page."""
        if (origin := request.headers.get("origin", "")).lower() not in self._origins:
            return {}
        return {
            "access-control-allow-origin": origin,
            "access-control-allow-methods": "GET, POST, PUT, PATCH, DELETE",
            "access-control-allow-headers": "*, authorization",
            "access-control-expose-headers": "mcp-session-id",
            "vary": "origin",
        }

    def _is_our_name(self, host: str) -> bool:
        """A foreign page can point its own name at us, but it cannot have an address for its name."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
            if "@" in host or not name:
                return False
            return name in self._names or ipaddress.ip_address(name).is_loopback or not self._on_loopback
        except ValueError:
            return False


def _url(host: str, port: int) -> str:
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _origin(given: str) -> str:
    """An origin as a browser spells it."""
    with contextlib.suppress(ValueError):
        parts = urlsplit(given.lower().removesuffix("/"))
        if parts.scheme and parts.hostname and "*" not in given and not (parts.path or parts.query or parts.fragment):
            usual = {"http": ":80", "https": ":443"}.get(parts.scheme, "")
            return f"{parts.scheme}://{parts.netloc.removesuffix(usual)}"
    raise UsageError(f"--allow-origin takes one scheme and host, such as http://localhost:3000, not {given}")


def _token(file: Path) -> str:
    """The one that is stored, so that clients' settings outlast a restart. Of several that race, one makes it."""
    try:
        if not file.exists():
            with tempfile.NamedTemporaryFile("w", dir=file.parent) as new, contextlib.suppress(FileExistsError):
                print(secrets.token_urlsafe(32), file=new, flush=True)
                os.link(new.name, file)
        token = file.read_text("utf-8-sig").strip()
    except (OSError, UnicodeDecodeError) as error:
        reason = error.strerror if isinstance(error, OSError) else "it is not UTF-8"
        raise UsageError(f"cannot read {file} ({reason}): delete it, and a new token is made") from None
    if not (token and token.isascii() and token.isprintable()):
        raise UsageError(f"{file} must hold one line of ASCII: delete it, and a new token is made")
    return token
