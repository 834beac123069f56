"""Helpers for tree-sitter's parse trees, in any language."""

from tree_sitter import Node


def text_of(node: Node | None) -> str:
    """Return a node's source text; empty for no node."""
    return (node.text or b"").decode(errors="replace") if node else ""


def line_of(node: Node) -> int:
    """Return a node's first line, from 1."""
    return node.start_point.row + 1


def lines_of(node: Node) -> range:
    """Return the numbers of the lines that a node spans."""
    return range(line_of(node), node.end_point.row + 2)


def unread_lines(root: Node) -> set[int]:
    """Return the lines where the parser gave up, or had to make up a token."""
    lines: set[int] = set()
    waiting = [root] if root.has_error else []
    while waiting:
        node = waiting.pop()
        faulty = [child for child in node.children if child.has_error]
        if node.is_error or not faulty or any(child.is_missing for child in faulty):
            lines.update(lines_of(node))
        else:
            waiting += faulty
    return lines
