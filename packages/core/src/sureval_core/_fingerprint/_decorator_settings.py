"""A module's text without the settings of `@rag_system` that each stage's key holds itself.

Editing `top_k` in the decorator changes the file's bytes, but nothing that a stage does.
"""

import ast
from collections import Counter
from functools import lru_cache

_DECORATOR = "rag_system"
_SETTINGS = {"depth", "top_k", "token_budget", "index_version"}


def without_stage_settings(text: bytes) -> bytes:
    """The text itself, unless it uses the decorator."""
    return _without_settings(text) if _DECORATOR.encode() in text else text


@lru_cache(maxsize=64)
def _without_settings(text: bytes) -> bytes:
    try:
        tree = ast.parse(text)
    except (SyntaxError, ValueError):
        return text
    calls = _decorator_calls(tree)
    if not calls:
        return text
    before = _name_uses(tree)
    for call in calls:
        call.keywords = [
            keyword
            for keyword in call.keywords
            if not (keyword.arg in _SETTINGS and isinstance(keyword.value, ast.Constant | ast.Name))
        ]
    # `TOP_K = 3` is a setting too, if nothing but the decorator reads it.
    after = _name_uses(tree)
    only_settings = {name for name, uses in after.items() if uses == 1 < before[name]}
    constants = [statement for statement in tree.body if _constant(statement) in only_settings]
    tree.body = [statement for statement in tree.body if statement not in constants]
    nodes: list[ast.expr | ast.stmt] = [*calls, *constants]
    cut = {line for node in nodes for line in range(node.lineno, (node.end_lineno or 0) + 1)}
    kept = [line for number, line in enumerate(text.splitlines(), 1) if number not in cut]
    # The tree still covers whatever else stood on the lines that were cut.
    return b"\n".join([*kept, ast.dump(tree).encode()])


def _decorator_calls(tree: ast.Module) -> list[ast.Call]:
    names = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.module in ("sureval", "sureval_rag"):
            names |= {item.asname or item.name for item in node.names if item.name == _DECORATOR}
        elif isinstance(node, ast.Import):
            ours = (item for item in node.names if item.name in ("sureval", "sureval_rag"))
            names |= {f"{item.asname or item.name}.{_DECORATOR}" for item in ours}
    calls = (node for node in ast.walk(tree) if isinstance(node, ast.Call))
    return [call for call in calls if ast.unparse(call.func) in names]


def _name_uses(tree: ast.Module) -> Counter[str]:
    return Counter(node.id for node in ast.walk(tree) if isinstance(node, ast.Name))


def _constant(statement: ast.stmt) -> str | None:
    match statement:
        case (
            ast.Assign(targets=[ast.Name(id=name)], value=ast.Constant())
            | ast.AnnAssign(target=ast.Name(id=name), value=ast.Constant())
        ):
            return name
    return None
