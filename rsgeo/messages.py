"""Naming an option in a message, so that the shell, Python and QGIS can each spell it their way."""

import logging
import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

from rsgeo.redaction import redacted

# Unicode sets these characters aside for a program's own use, so no file name holds them.
_START, _NEXT, _END = "\ufdd0", "\ufdd1", "\ufdd2"
_MENTION = re.compile(f"{_START}(\\w+){_NEXT}(.*?){_NEXT}(.*?){_END}", re.DOTALL)
_SENTENCE_END = re.compile(r"(?<=\.) (?=[A-Z])")
LABELS_VARIABLE = "RSGEO_OPTION_LABELS"  # set by the QGIS plugin, which runs this program
_FLAGS = {"classes": "--class"}  # `class` is a keyword of Python


class Mention(NamedTuple):
    name: str
    python_value: str
    shell_value: str


Spelling = Callable[[Mention], str]


def option(name: str, value: object = None) -> str:
    """Text for an error or for `warn` that stands for this option, perhaps with a value."""
    if value is None:
        return f"{_START}{name}{_NEXT}{_NEXT}{_END}"
    return f"{_START}{name}{_NEXT}{value!r}{_NEXT}{','.join(shell_words(value))}{_END}"


def mentioned_options(template: str) -> tuple[str, ...]:
    return tuple(match[1] for match in _MENTION.finditer(template))


def as_keyword(mention: Mention) -> str:
    return f"{mention.name}={mention.python_value}"


def as_flag(mention: Mention) -> str:
    return f"{shell_flag(mention.name)} {mention.shell_value}".strip()


def _as_label(labels: Mapping[str, str], mention: Mention) -> str:
    """By the label of its field in a dialog, if it has one."""
    if mention.name not in labels:
        return as_flag(mention)
    return f'"{labels[mention.name]}"' + f" = {mention.shell_value}" * bool(mention.shell_value)


def spelled(template: str, spelling: Spelling = as_keyword) -> str:
    return _MENTION.sub(lambda match: spelling(Mention(*match.groups())), template)


def in_dialog(labels: Mapping[str, str], template: str) -> str:
    """Without any advice to give an option that the dialog has no field for."""
    cause, *advice = _SENTENCE_END.split(template)
    usable = (each for each in advice if set(mentioned_options(each)) <= set(labels))
    return spelled(" ".join([cause, *usable]), partial(_as_label, labels))


def template_of(error: BaseException) -> str:
    return getattr(error, "template", None) or redacted(str(error))


def warn(log: logging.Logger, template: str) -> None:
    """Log a warning that names options. The command line spells them again."""
    template = redacted(template)
    log.warning("%s", spelled(template), extra={"template": template})


def shell_flag(name: str) -> str:
    return _FLAGS.get(name, f"--{name.replace('_', '-')}")


def shell_words(value: object) -> list[str]:
    """What follows an option's flag in the shell. A tuple or a mapping repeats the flag."""
    if isinstance(value, Mapping):
        return [f"{key}={_shell_word(each)}".lstrip("=") for key, each in value.items()]
    return list(map(_shell_word, value if isinstance(value, tuple) else [value]))


def _shell_word(value: object) -> str:
    if isinstance(value, list):
        return ",".join(map(_shell_word, value))
    return "" if value is True else f"{value:.12g}" if isinstance(value, float) else str(value)
