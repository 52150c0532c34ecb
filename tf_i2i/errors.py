"""Mistakes that a user can fix, told in one line."""

import difflib
import importlib
from collections.abc import Iterable
from types import ModuleType


class UserError(Exception):
    """The command line prints this without a traceback and exits with status 2."""


def suggestion(word: str, choices: Iterable[str]) -> str:
    """The end of a message about an unknown `word`: its nearest match, or else every choice."""
    choices = sorted(choices)
    nearest = difflib.get_close_matches(word, choices, n=1)
    return f"did you mean '{nearest[0]}'?" if nearest else f"choose from {', '.join(choices)}"


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Imports a module that only the named extra installs."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise UserError(f"{purpose} needs the '{extra}' extra: pip install '.[{extra}]'") from error
