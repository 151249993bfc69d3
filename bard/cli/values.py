"""The text of options, as the values that the library takes. The library checks them."""

import json
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bard.errors import BardError


def items(words: Sequence[str]) -> list[str]:
    return [item for word in words for item in word.replace(",", " ").split()]


def numbers(option: str, text: str, expected: str = "numbers") -> float | list[float]:
    """One number, or a list of those between commas."""
    try:
        values = [float(item) for item in text.split(",")]
    except ValueError:
        raise BardError(f"{option} takes {expected}, not {text!r}") from None
    return values[0] if len(values) == 1 else values


def localization_error(text: str | None) -> float | list[float] | str | None:
    if text is None or text == "free":
        return text
    return numbers("--localization-error", text, "a number, lateral,axial or free")


def columns(words: Sequence[str]) -> dict[str, Any] | None:
    # The readers take digits as a position where no column has them as its name.
    pairs = _pairs("--columns", words, "x=0,y=1")
    return {name: None if key == "" else key for name, key in pairs.items()} or None


def model_priors(words: Sequence[str]) -> dict[str, Any] | None:
    weights = _pairs("--model-priors", words, "brownian=2,confined=1")
    return {name: numbers("--model-priors", str(text)) for name, text in weights.items()} or None


def _pairs(option: str, words: Sequence[str], example: str) -> dict[str, Any]:
    """From `a=1,b=2` or a JSON object."""
    found: dict[str, Any] = {}
    for word in words:
        try:
            if word.lstrip().startswith("{"):
                pairs = json.loads(word, object_pairs_hook=list)
            else:
                pairs = [map(str.strip, item.split("=", 1)) for item in word.split(",")]
            pairs = [(name, value) for name, value in pairs]
        except (ValueError, RecursionError):
            raise BardError(f"{option} takes {example} or a JSON object, not {word!r}") from None
        for name, value in pairs:
            if name in found:
                raise BardError(f"{option} names {name!r} twice: keep one")
            found[name] = value
    return found


def path(option: str, text: str) -> Path:
    if not text:  # Path would make it the working folder
        raise BardError(f"{option} is empty: give a path")
    try:
        return Path(text).expanduser()
    except RuntimeError:  # a leading ~ that names no user
        return Path(text)


def read_priors(file: Path) -> tuple[dict[str, Any], Any]:
    """The priors of the parameters, and those of the models where the file has them."""
    try:
        priors = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise BardError(f"{file}: cannot be opened ({error.strerror}): check the path") from error
    except (ValueError, RecursionError) as error:
        raise BardError(f"{file}: not valid TOML ({error})") from error
    return priors, priors.pop("model_priors", None)


def models_and_inputs(words: Sequence[str]) -> tuple[list[str] | None, list[str]]:
    """`--models` takes every word up to the next option, so inputs can end up among them."""
    from bard.models import BUILT_IN

    def is_input(word: str) -> bool:
        if word.lower().removesuffix("+drift") in BUILT_IN:
            return False
        return any(sign in word for sign in "=./\\") or Path(word).exists()

    inputs = [word for word in words[1:] if is_input(word)]
    return items([word for word in words if word not in inputs]) if words else None, inputs
