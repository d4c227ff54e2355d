"""The filter language, as in `success and length < 500`.

Python's parser reads a filter, but nothing is executed. This module walks the tree, and refuses
everything but facts, literals, comparisons and logic.
"""

import ast
import operator
import re
from collections.abc import Callable
from functools import cache, reduce
from itertools import pairwise
from typing import Any, get_args

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from demoreel.dataset.format.tables import EPISODE_FIELDS, JSON_FIELDS
from demoreel.schemas.columns import Mode
from demoreel.schemas.episode import EndReason
from demoreel.schemas.errors import InputError, UnknownKeyError, choices
from demoreel.schemas.plain import from_json
from demoreel.schemas.spec import Spec

Mask = NDArray[np.bool_]
Columns = Callable[[str], Any]  # Gives a fact's Arrow column.
FullId = Callable[[str, str], str]  # Completes the start of an id, from those in a column.

_LONGEST = 100_000  # In characters. That is enough for thousands of ids.
_TYPES = {field.name: field.type for field in EPISODE_FIELDS} | {"captions": pa.string()}
_TYPES |= {"total_reward": pa.float64(), "layers": pa.list_(pa.string())}
_ALIASES = {"steps": "length", "ended": "end_reason"}  # These are headings of `demoreel ls`.
_ENUMS = {"mode": get_args(Mode), "end_reason": get_args(EndReason)}
# People also write SQL and JSON, and paste curly quotes.
_SPELLINGS = {
    "true": "True",
    "false": "False",
    "null": "None",
    "none": "None",
    "inf": "1e999",
    "infinity": "1e999",
    "=": "==",
    "<>": "!=",
}
_SPELLINGS |= {
    "&&": " and ",
    "||": " or ",
    **{word: word for word in ("and", "or", "not", "in", "is")},
}
_QUOTED = r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'"""
# An unclosed quote takes all the rest, or each later quote would search the text again.
_UNCLOSED = "[\"'\u201c\u2018].*"
# Ids are pasted with no quotes, as in id = 3fa85f64 and in id in (3fa85f64, 0b1c9e22).
_BARE_ID = r"\b[0-9a-f]{1,16}\b"
_BARE_IDS = re.compile(
    rf"{_QUOTED}|{_UNCLOSED}|((?<![\w.])(?:parent_)?id\s*(?:[=!]?=|<>|(?:not\s+)?in\b)\s*)"
    rf"({_BARE_ID}|[(\[][0-9a-f,\s]+[)\]])",
    re.DOTALL | re.IGNORECASE,
)
_TOKEN = re.compile(
    rf"({_QUOTED})|[\u201c\u2018]([^\u201d\u2019]*)[\u201d\u2019]"
    rf"|(\.?\w+|[<>=!&|]+|\s+|{_UNCLOSED})",
    re.DOTALL,
)
_ORDERS = {ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge}


def fact_names(spec: Spec) -> list[str]:
    return [*_TYPES, *(recipe.name for recipe in spec.layers if not recipe.column)]


def is_json(name: str) -> bool:
    """Say whether a fact's values may be of any type, as the facts from `annotate` may."""
    return name in JSON_FIELDS or name not in _TYPES


def matching(text: str, columns: Columns, full_id: FullId) -> Mask:
    if not (isinstance(text, str) and len(text) <= _LONGEST):
        raise InputError(f"A filter is text of up to {_LONGEST:,} characters, such as 'success'.")
    try:
        tree = ast.parse(_TOKEN.sub(_respelt, _with_quoted_ids(text)).strip(), mode="eval")
        _complete_ids(tree, full_id)
        return _truth(tree.body, columns)
    except (InputError, UnknownKeyError) as error:
        raise InputError(f"In the filter {text[:200]!r}: {error}") from None
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        raise InputError(
            f"The filter {text[:200]!r} cannot be read. Write it as in: "
            "success and length < 500 and mode == 'human'."
        ) from None


def _with_quoted_ids(text: str) -> str:
    """Put quotes around bare ids. A filter that is just an id selects that episode."""

    def quoted(found: re.Match[str]) -> str:
        ids = found[2] and re.sub(_BARE_ID, r"'\g<0>'", found[2].lower())
        return found[1] + ids if ids else found[0]

    is_id = re.fullmatch("[0-9a-f]{4,16}", text.strip(), re.IGNORECASE)
    return _BARE_IDS.sub(quoted, f"id == {text}" if is_id else text)


def _complete_ids(tree: ast.AST, full_id: FullId) -> None:
    for node in ast.walk(tree):
        match node:
            case ast.Compare(ast.Name("id" | "parent_id" as name), [sign], [given]) | ast.Compare(
                given, [ast.Eq() | ast.NotEq() as sign], [ast.Name("id" | "parent_id" as name)]
            ) if type(sign) not in _ORDERS:
                for part in ast.walk(given):
                    if isinstance(part, ast.Constant) and isinstance(part.value, str):
                        part.value = full_id(part.value, name)


def _respelt(token: re.Match[str]) -> str:
    quoted, curly, word = token.groups()
    if word is None:
        return quoted or repr(curly)
    return " " if word.isspace() else _SPELLINGS.get(word.lower(), word)


def _truth(node: ast.expr, columns: Columns) -> Mask:
    match node:
        case ast.BoolOp(op, parts):
            join = operator.and_ if isinstance(op, ast.And) else operator.or_
            return np.asarray(reduce(join, (_truth(part, columns) for part in parts)))
        case ast.UnaryOp(ast.Not(), part):
            return ~_truth(part, columns)
        case ast.Compare(left, signs, rest):
            pairs = zip(signs, pairwise([left, *rest]), strict=True)
            return np.asarray(np.all([_compare(s, *sides, columns) for s, sides in pairs], axis=0))
    return np.array([bool(value) for value in _values(node, columns)[1]], bool)


def _compare(sign: ast.cmpop, left: ast.expr, right: ast.expr, columns: Columns) -> Mask:
    fact_first = _is_fact(left)
    name, values = _values(left if fact_first else right, columns)
    given = _literal(right if fact_first else left)
    if isinstance(sign, ast.In | ast.NotIn):
        test = _among(name, given) if fact_first else _containing(name, given)
    elif order := _ORDERS.get(type(sign)):
        _check(name, given)
        test = _ordered(order if fact_first else lambda a, b: order(b, a), given)
    else:
        test = _among(name, [given])
    found = np.array([test(value) for value in values], bool)
    return ~found if isinstance(sign, ast.NotIn | ast.NotEq | ast.IsNot) else found


def _among(name: str, given: Any) -> Callable[[Any], bool]:
    # SQL writes a list of one item as ('one').
    options = given if isinstance(given, list | tuple | set) else [given]
    for option in options:
        _check(name, option)
    if is_json(name) or pa.types.is_list(_TYPES[name]):
        wanted = _comparable(list(options))
        return lambda value: any(value == option for option in wanted)
    return frozenset(options).__contains__


def _containing(name: str, part: Any) -> Callable[[Any], bool]:
    if is_json(name) and not isinstance(part, str):
        item = _comparable(part)
        return lambda value: isinstance(value, list | dict) and item in list(value)
    kind = _TYPES.get(name, pa.string())
    if not (isinstance(part, str) and (kind == pa.string() or pa.types.is_list(kind))):
        raise InputError(f"{name} cannot hold {part!r}. Look for quoted text, in a text or a list.")
    return lambda value: isinstance(value, str | list | dict) and part in value


def _ordered(order: Callable[[Any, Any], bool], given: Any) -> Callable[[Any], bool]:
    """Make a test of order, which is false where the fact is unknown."""
    if not isinstance(given, str | int | float):
        raise InputError(f"Only numbers and text have an order, and {given!r} is neither.")
    kind = str if isinstance(given, str) else (int, float)
    return lambda value: isinstance(value, kind) and order(value, given)


def _check(name: str, given: Any) -> None:
    """Refuse a comparison that could never hold, because it must be a mistake."""
    if given is None or is_json(name):
        return
    kind = _TYPES[name]
    if pa.types.is_boolean(kind):
        fits, what = given in (True, False), "true or false"
    elif pa.types.is_list(kind):
        fits, what = isinstance(given, list | tuple), f"a list. Write 'NAME' in {name}"
    elif pa.types.is_string(kind):
        fits, what = isinstance(given, str), "text. Put the value in quotes"
    else:
        fits, what = isinstance(given, int | float), "a number"
    if not fits:
        raise InputError(f"{name} cannot be {given!r}, since it is {what}.")
    if name in _ENUMS and given not in _ENUMS[name]:
        raise InputError(f"{name} is never {given!r}. {choices(given, _ENUMS[name])}")


def _is_fact(node: ast.expr) -> bool:
    return isinstance(node, ast.Name | ast.Attribute | ast.Subscript)


def _literal(node: ast.expr) -> Any:
    if _is_fact(node):
        word = ast.unparse(node)
        raise InputError(f"A fact is compared with a value. If {word} is text, write {word!r}.")
    return ast.literal_eval(node)


def _values(node: ast.expr, columns: Columns) -> tuple[str, list[Any]]:
    """Return a fact's name and its value for each episode. Keys reach into JSON facts."""
    keys: list[Any] = []
    while isinstance(node, ast.Attribute | ast.Subscript):
        keys.insert(0, node.attr if isinstance(node, ast.Attribute) else _literal(node.slice))
        node = node.value
    if not isinstance(node, ast.Name):
        raise ValueError(node)
    name = _ALIASES.get(node.id, node.id)
    if name == "captions" and not keys:  # A filter searches the captions' text.
        lists = columns(name).to_pylist()
        return name, ["\n".join(caption["text"] for caption in own) for own in lists]
    if not is_json(name):
        if keys:
            raise InputError(f"{name} has no parts. Those that do are {', '.join(JSON_FIELDS)}.")
        return name, columns(name).to_pylist()
    parts = cache(lambda text: _comparable(_part(from_json(text or "null"), keys)))
    return name, list(map(parts, columns(name).to_pylist()))


def _comparable(value: Any) -> Any:
    """Turn tuples and arrays into lists, so that the same items compare as equal."""
    if isinstance(value, np.ndarray):
        return value.tolist()
    if isinstance(value, dict):
        return {key: _comparable(item) for key, item in value.items()}
    return list(map(_comparable, value)) if isinstance(value, list | tuple) else value


def _part(value: Any, keys: list[Any]) -> Any:
    try:
        return reduce(operator.getitem, keys, value)
    except (LookupError, TypeError):
        return None
