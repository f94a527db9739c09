"""Keeping the passwords and tokens of URLs out of messages and outputs."""

import re

_USER = re.compile(r"(?<=://)[^/\s]*@")
# GDAL also quotes a URL's last part alone, as in "a.tif?token=1, band 1".
_QUERY = re.compile(r"(://[^\s?]*|/vsi\w+|\.\w{2,5})\?[^\s'\"]*[^\s'\".,:]")


def redacted(text: str) -> str:
    return _QUERY.sub(r"\1", _USER.sub("", text))
