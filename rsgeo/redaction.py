"""Keeping the passwords and tokens of URLs out of messages and outputs."""

import re
from urllib.parse import quote, unquote

_URL = re.compile(r"(?<!^vrt)://|^/vsi")
_PARTS = re.compile(r"(?:[^?]*?://(?P<user>[^/?]*@))?[^?]*(?P<query>\?.+)?", re.DOTALL)
# For URLs that rsgeo was never given, such as those in a VRT, which GDAL may quote.
_OTHER_USER = re.compile(r"(?<=://)[^/\s]*@")
_OTHER_QUERY = re.compile(r"(://[^\s?]*|/vsi\w+|\.\w{2,5})\?[^\s'\"]*[^\s'\".,:]")

_secrets: set[str] = set()


def without_secrets(name: str) -> str:
    """A file's name as it is, or a URL less its password and query, which `redacted` now knows."""
    parts = _PARTS.match(name) if _URL.search(name) else None
    for secret in filter(None, parts.groups() if parts else ()):
        # GDAL escapes spaces, and a path loses its doubled and final slashes.
        forms = {secret, unquote(secret), secret.replace(" ", quote(" ")), repr(secret)[1:-1]}
        _secrets.update(forms, (re.sub("/+", "/", form).rstrip("/") for form in forms))
        name = name.replace(secret, "")
    return name


def redacted(text: str) -> str:
    """A message without the secrets of any URL in it."""
    if "?" not in text and "@" not in text:
        return text
    found = [secret for secret in _secrets.copy() if secret in text]
    for secret in sorted(found, key=len, reverse=True):
        text = text.replace(secret, "")
    return _OTHER_QUERY.sub(r"\1", _OTHER_USER.sub("", text))
