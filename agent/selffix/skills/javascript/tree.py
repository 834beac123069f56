"""Parse a script with tree-sitter, and find its statements, functions and names."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, cached_property, lru_cache

import tree_sitter_javascript
import tree_sitter_typescript
from tree_sitter import Language, Node, Parser

from selffix.core.text import with_unix_endings
from selffix.skills.javascript.modules import is_typed
from selffix.skills.parse_trees import line_of, lines_of, text_of, unread_lines
from selffix.skills.size import studied

FUNCTIONS = {
    *("function_declaration", "generator_function_declaration", "method_definition"),
    *("function_expression", "generator_function", "arrow_function"),
}
CLASSES = {"class_declaration", "abstract_class_declaration", "class"}
DECLARATIONS = {"lexical_declaration", "variable_declaration", "using_declaration"}
REFERENCES = {"identifier", "shorthand_property_identifier"}
TYPES = {
    *("type_annotation", "type_alias_declaration", "interface_declaration", "type_arguments"),
    *("type_parameters", "ambient_declaration", "function_signature", "implements_clause"),
    *("type_predicate_annotation", "asserts_annotation", "abstract_method_signature"),
    *("method_signature", "index_signature", "function_type", "object_type", "tuple_type"),
    *("nested_type_identifier", "constructor_type"),
}
"""What only TypeScript's checker reads."""
_BLOCKS = {"program", "statement_block", "class_body", "switch_body"}
_CLAUSES = {"else_clause", "catch_clause", "finally_clause", "switch_case", "switch_default"}
_WRAPPERS = {
    *("parenthesized_expression", "await_expression", "as_expression"),
    *("satisfies_expression", "non_null_expression"),
}
# The field of each kind of node that holds the names which it binds.
_BINDERS = {
    **dict.fromkeys((*FUNCTIONS, *CLASSES, "variable_declarator"), "name"),
    **dict.fromkeys(("enum_declaration", "internal_module", "function_signature"), "name"),
    "catch_clause": "parameter",
    "for_in_statement": "left",
    "arrow_function": "parameter",
}
_ALL_BOUND = {"formal_parameters", "import_clause", "import_require_clause", "import_alias"}
_PATTERN_PARTS = {
    **dict.fromkeys(("assignment_pattern", "object_assignment_pattern"), "left"),
    **dict.fromkeys(("required_parameter", "optional_parameter"), "pattern"),
    "pair_pattern": "value",
    "import_specifier": "alias",
}


class Script:
    """A parsed script. Each part is worked out when it is first asked for."""

    def __init__(self, text: str, typed: bool) -> None:
        self.lines = text.split("\n")
        self.root = Parser(_language(typed)).parse(text.encode(errors="replace")).root_node
        self.unread = unread_lines(self.root)

    @cached_property
    def nodes(self) -> list[Node]:
        """Every named node, in the order of the text."""
        return [*descendants(self.root)]

    def all(self, *kinds: str) -> list[Node]:
        """Return the nodes of these types."""
        return [node for kind in kinds for node in self._by_type.get(kind, ())]

    @cached_property
    def _by_type(self) -> dict[str, list[Node]]:
        found = defaultdict(list)
        for node in self.nodes:
            found[node.type].append(node)
        return found

    @cached_property
    def _parents(self) -> dict[int, Node]:
        """tree-sitter finds a parent by walking down from the root, which is quadratic."""
        return {child.id: node for node in self.nodes for child in node.named_children}

    def parent(self, node: Node) -> Node:
        """Return the node that holds this one. The root is its own parent."""
        return self._parents.get(node.id, node)

    @cached_property
    def statements(self) -> dict[Node, list[Node]]:
        """Each statement, clause and member of a class, with its nodes that are in no inner one."""
        found: dict[Node, list[Node]] = {}
        waiting = [(self.root, list[Node]())]
        while waiting:
            node, own = waiting.pop()
            if self._is_statement(node):
                own = found[node] = []
            own.append(node)
            waiting += ((it, own) for it in reversed(parts(node)) if it.type not in TYPES)
        return found

    def _is_statement(self, node: Node) -> bool:
        if node.type in _BLOCKS or node.type in ("hash_bang_line", "empty_statement"):
            return False
        is_named_so = node.type.endswith("_statement") or node.type in _CLAUSES
        holder = self.parent(node).type
        return (
            is_named_so or holder in _BLOCKS or (holder in _CLAUSES and node.type in DECLARATIONS)
        )

    def own_lines(self, statement: Node) -> list[int]:
        """Return the lines of a statement, less those that only its inner ones are on."""
        own = self.statements[statement]
        leaves = (it for it in own if not it.named_child_count and it.type not in _BLOCKS)
        return sorted({line_of(statement), *(line for it in leaves for line in lines_of(it))})

    def holder(self, statement: Node) -> Node | None:
        """Return the statement that this one is part of."""
        node = self.parent(statement)
        while node not in self.statements and node != self.root:
            node = self.parent(node)
        return None if node == self.root else node

    @cached_property
    def bindings(self) -> list[Node]:
        """The identifiers that declare a name, in any scope."""
        fields = (it.child_by_field_name(_BINDERS[it.type]) for it in self.all(*_BINDERS))
        return [name for it in (*fields, *self.all(*_ALL_BOUND)) if it for name in bound_by(it)]

    @cached_property
    def bound(self) -> set[str]:
        return set(map(text_of, self.bindings))

    @cached_property
    def references(self) -> list[Node]:
        """The identifiers that use a name when the code runs."""
        binding = {it.id for it in self.bindings}
        code = (it for own in self.statements.values() for it in own if it.type in REFERENCES)
        return [it for it in code if it.id not in binding and not self._is_label(it)]

    def _is_label(self, name: Node) -> bool:
        parent = self.parent(name).type
        return parent.startswith("jsx_") or parent.endswith(("_specifier", "namespace_export"))

    @cached_property
    def is_module(self) -> bool:
        """Whether it has syntax that only an ES module may."""
        is_meta = any(text_of(it).startswith("import") for it in self.all("meta_property"))
        return is_meta or bool(self.all("import_statement", "export_statement"))

    def name_of(self, function: Node) -> str:
        """Return the name of a function or class, or that which it is assigned to; or ""."""
        holder = self.parent(function)
        named = [holder.child_by_field_name(it) for it in ("name", "key", "left", "property")]
        is_value = function in (holder.child_by_field_name(it) for it in ("value", "right"))
        name = next(filter(None, named), None) if is_value else None
        text = text_of(name or function.child_by_field_name("name")).rpartition(".")[2]
        return text if re.fullmatch(r"[#\w$]+", text) else ""

    def tokens(self, node: Node) -> list[str]:
        """Return the words and signs of some code, without its comments."""
        found, waiting = [], [node]
        while waiting:
            if (it := waiting.pop()).child_count:
                waiting += reversed(it.children)
            elif it.type != "comment":
                found.append(text_of(it))
        return found


def read(file: str, text: str) -> Script:
    """Parse as much of a script as is studied."""
    return parsed(studied(with_unix_endings(text)), is_typed(file, text))


@lru_cache(maxsize=4)  # A file or two, and their drafts.
def parsed(text: str, typed: bool) -> Script:
    """Parse a text with LF line endings, as TypeScript if it is `typed`."""
    return Script(text, typed)


@cache
def _language(typed: bool) -> Language:
    if typed:
        return Language(tree_sitter_typescript.language_typescript())
    return Language(tree_sitter_javascript.language())


def parts(node: Node | None) -> list[Node]:
    """Return a node's named children, without comments."""
    return [it for it in node.named_children if it.type != "comment"] if node else []


def descendants(node: Node, stop: set[str] | None = None) -> Iterator[Node]:
    """Yield a node and the named ones below it, but nothing inside those of the types in `stop`."""
    waiting = [node]
    while waiting:
        yield (it := waiting.pop())
        if not (stop and it.type in stop):
            waiting += reversed(it.named_children)


def bound_by(pattern: Node) -> Iterator[Node]:
    """Yield the identifiers that a name, a pattern or a list of parameters declares."""
    waiting = [pattern]
    while waiting:
        node = waiting.pop()
        if node.type in ("identifier", "type_identifier", "shorthand_property_identifier_pattern"):
            yield node
        elif node.type in _PATTERN_PARTS:
            part = node.child_by_field_name(_PATTERN_PARTS[node.type])
            waiting += [part] if part else parts(node)[:1]
        elif node.type not in ("member_expression", "subscript_expression"):
            waiting += reversed(parts(node))


def bare(node: Node) -> Node:
    """Return an expression without the brackets, `await` and assertions of type around it."""
    while node.type in (*_WRAPPERS, "sequence_expression") and parts(node):
        node = parts(node)[-1 if node.type == "sequence_expression" else 0]
    return node


def callee(node: Node) -> str:
    """Return what a call or `new` calls, as it is written but for spaces. Empty for other code."""
    if node.type not in ("call_expression", "new_expression"):
        return ""
    called = node.child_by_field_name("function") or node.child_by_field_name("constructor")
    if called and called.end_byte - called.start_byte > 200:  # The end of a long chain.
        return "()." + text_of(called.child_by_field_name("property"))
    return "".join(text_of(called).split())


def arguments(call: Node) -> list[Node]:
    """Return the arguments of a call."""
    return parts(call.child_by_field_name("arguments"))


def string_of(node: Node | None) -> str | None:
    """Return the text of a string that has nothing computed in it."""
    if not node or node.type not in ("string", "template_string"):
        return None
    return (
        None
        if any(it.type == "template_substitution" for it in parts(node))
        else text_of(node)[1:-1]
    )
