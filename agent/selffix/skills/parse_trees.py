"""Questions about a tree-sitter tree, in whatever language."""

from tree_sitter import Node


def text_of(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def line_of(node: Node) -> int:
    return node.start_point.row + 1


def lines_of(node: Node) -> range:
    return range(line_of(node), node.end_point.row + 2)


def unread_lines(root: Node) -> set[int]:
    """Where the parser gave up, or had to make up a token."""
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
