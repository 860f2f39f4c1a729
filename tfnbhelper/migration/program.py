"""All the code that is to be brought up to date, and what its names stand for."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import cast

from tfnbhelper.evidence.values import Value
from tfnbhelper.migration.blocks import BLOCKS
from tfnbhelper.migration.renames import RENAMED, V1, canonical, is_ours
from tfnbhelper.migration.today import exists, listed_names
from tfnbhelper.source.effects import FUNCTIONS, bound_by
from tfnbhelper.source.history import History
from tfnbhelper.source.origins import callee, definition, dotted_name, local_scope, resolve
from tfnbhelper.source.refs import Ref, ref_of
from tfnbhelper.source.units import SourceText, Statement

# The imports that new code may rely on. They are also what a name means in a snippet that shows no imports.
ALIASES = {"tf": "tensorflow", "np": "numpy", "keras": "keras", "K": "tensorflow.keras.backend"}
_DEEPEST_STAR = 4
_MAKES_MODEL = (
    "Model",
    "Sequential",
    "load_model",
    "model_from_json",
    "clone_model",
    "keras2_add_loss",
    "keras2_exposing",
)


@dataclass(frozen=True)
class Age:
    """What the code as a whole shows of the library that it was written for."""

    is_old: bool = False  # plainly so, which settles what is valid in both versions
    standalone: bool = False  # it imports `keras` itself, whose versions up to 2.3 had their own defaults
    has_sessions: bool = False


class Texts(History):
    """Cells, and modules by their names. Nothing else is read."""

    def __init__(self, cells: list[SourceText], modules: Mapping[str, SourceText], is_whole: bool = True) -> None:
        starred = {name: {n for s in unit.statements for n in s.effects.binds} for name, unit in modules.items()}
        super().__init__(cells, starred=starred)
        self._modules, self._is_whole = modules, is_whole

    @cached_property
    def _by_word(self) -> dict[str, list[Statement]]:
        found: dict[str, list[Statement]] = {}
        for statement in (s for unit in self.cells for s in unit.statements):
            for word in {*re.findall(r"\w+", statement.code), *self.binds(statement)}:
                found.setdefault(word, []).append(statement)
        return found

    def statements_naming(self, name: str) -> list[Statement]:
        """A whole program is asked about every name, so it gets an index. A card has no time to make one."""
        return self._by_word.get(name, []) if self._is_whole else super().statements_naming(name)

    def module(self, name: str) -> SourceText | None:
        return self._modules.get(name)

    def file(self, path: str) -> SourceText | None:
        return next((unit for unit in self._modules.values() if unit.file == path), None)


class Program:
    """`units` are the texts to look through. `is_complete` is False in a kernel, where more cells may follow."""

    def __init__(
        self, history: Texts, units: list[SourceText], age: Age, is_complete: bool, live: Callable[[Ref], Value | None]
    ) -> None:
        self.history, self.units, self.age, self.is_complete, self.live = history, units, age, is_complete, live
        self._qualified: dict[ast.AST, str] = {}

    @cached_property
    def nodes(self) -> list[Ref]:
        return [ref for unit in self.units for s in unit.statements for ref in ref_of(self.history, s).walk()]

    def of_type(self, *types: type[ast.AST]) -> list[Ref]:
        return self.history.remembered(_of_type, types, self.nodes, types)

    def calls(self, *words: str) -> list[Ref]:
        return self.history.remembered(_named, words, self.of_type(ast.Call), words)

    def mentions(self, *words: str) -> bool:
        return not self._words.isdisjoint(words)

    @cached_property
    def _words(self) -> set[str]:
        return {ref.last_identifier for ref in self.of_type(ast.Name, ast.Attribute)}

    @cached_property
    def _functions(self) -> set[str]:
        return {ref.defined_name for ref in self.of_type(*FUNCTIONS[:2])}

    @cached_property
    def own_attributes(self) -> set[str]:
        """Those that the code sets on `self`."""
        stores = (ref for ref in self.of_type(ast.Attribute) if ref.is_store)
        return {ref.last_identifier for ref in stores if ref.is_on_self}

    def beside(self, ref: Ref, refs: Iterable[Ref]) -> list[Ref]:
        """Those that share its globals: a file has its own, and all cells have the same."""
        return [other for other in refs if other.unit.file == ref.unit.file]

    def qualified(self, ref: Ref) -> str:
        """The full name of something imported, through aliases and `import *`."""
        ref = ref.func
        if ref.node not in self._qualified:
            self._qualified[ref.node] = ""  # a name may be its own alias
            name = self._full_name(ref)
            self._qualified[ref.node] = V1 if name == "tensorflow" and self.age.has_sessions else name
        return self._qualified[ref.node]

    def canonical(self, ref: Ref) -> str:
        return canonical(self.qualified(ref))

    def _full_name(self, ref: Ref) -> str:
        if isinstance(ref.node, ast.Attribute):
            owner = "" if isinstance(ref.node.value, ast.Call) else self.qualified(ref.at(ref.node.value))
            return f"{owner}.{ref.last_identifier}".replace(f"{V1}.compat.", "tensorflow.compat.") if owner else ""
        if not ref.name:
            return ""
        found = definition(ref)
        if not found:
            return "" if local_scope(ref, ref.name) else self._starred(ref.unit, ref.name) or ALIASES.get(ref.name, "")
        if isinstance(found.target.node, ast.alias):
            module = self.history.module(vars(found.target.statement.node).get("module") or "")
            there = next(
                (
                    r
                    for r in self.of_type(ast.alias)
                    if module and r.unit is module and bound_by(cast(ast.alias, r.node)) == ref.name
                ),
                None,
            )
            return imported_name(there) if there else dotted_name(ref)
        is_alias = found.exact and found.value and isinstance(found.value.node, (ast.Name, ast.Attribute))
        return (
            self.qualified(found.value)
            if is_alias and found.value and not isinstance(found.target.node, ast.arg)
            else ""
        )

    def star_imports(self, unit: SourceText) -> list[str]:
        imports = [ref for ref in self.of_type(ast.ImportFrom) if ref.unit.file == unit.file]
        return [vars(ref.node)["module"] or "" for ref in imports if vars(ref.node)["names"][0].name == "*"]

    def _starred(self, unit: SourceText, name: str, depth: int = 0) -> str:
        for module in reversed(self.star_imports(unit)):
            full, own = canonical(f"{module}.{name}"), self.history.module(module)
            is_known = (
                name in listed_names(f"tensorflow.{full.rpartition('.')[0]}") or full in RENAMED or full in BLOCKS
            )
            if is_ours(module) and is_known:
                return f"{module}.{name}"
            if own and depth < _DEEPEST_STAR and (passed_on := self._starred(own, name, depth + 1)):
                return passed_on
        return ""

    def alias(self, usual: str, place: Ref) -> str:
        """The usual name for a module, unless the code has it for something else."""
        found = definition(place, usual)
        return usual if not found or isinstance(found.target.node, ast.alias) else ALIASES[usual]

    def spelled(self, name: str, place: Ref) -> str:
        """The code for a full name, starting from what `place` starts from if that leads there."""
        root = next(place.walk(ast.Name), None)
        start = self.qualified(root) if root and root.start == place.start else ""
        name = (
            V1 + name.removeprefix("tensorflow")
            if start == V1 and V1 not in name and exists(V1 + name.removeprefix("tensorflow"))
            else name
        )
        for path in (name, name.removeprefix("tensorflow.")):
            if root and start and path.startswith(start + ".") and exists(path):
                return root.text + path.removeprefix(start)
        package, _, rest = name.partition(".")
        usual = {"tensorflow": "tf", "numpy": "np"}.get(package)
        return ".".join(filter(None, [self.alias(usual, place) if usual else package, rest]))

    def library_base(self, definition_of_class: Ref) -> str:
        """The class of Keras that a class of the user's derives from, if any."""
        for base in definition_of_class.children("bases"):
            own = resolve(base)
            is_users = isinstance(own.node, ast.ClassDef) and own != definition_of_class
            name = self.library_base(own) if is_users else self.canonical(base)
            if name.startswith("keras."):
                return name
        return ""

    def kind(self, ref: Ref | None) -> str:
        """ "model", "layer", "metric", "optimizer" or "other", and empty where the code does not show it."""
        if not ref:
            return ""
        if (value := self.live(ref)) and value.kind != "none":
            return value.kind if value.kind in ("model", "layer", "metric", "optimizer") else "other"
        if ref.name == "self" and (owner := ref.enclosing(ast.ClassDef)):
            return _kind_made_by(self.library_base(owner))
        made, found = resolve(ref), definition(resolve(ref))
        source = found.value if found and isinstance(found.target.statement.node, ast.For) else made.value
        if made.last_identifier == "get_layer" or (
            source and not made.receiver and source.text.rstrip("[]-:0123456789").endswith(".layers")
        ):
            return "layer"
        if made.last_identifier == "optimizer" and made.receiver:
            return "optimizer" if self.kind(made.receiver) != "other" or made.receiver.text == "self.model" else ""
        if not made.is_call:
            return "other" if self.qualified(made) else ""
        if (own := callee(made)) and isinstance(own.node, ast.ClassDef):
            return _kind_made_by(self.library_base(own))
        if made.last_identifier in _MAKES_MODEL and not (self.qualified(made) and not is_ours(self.qualified(made))):
            return "model"
        is_users = own or self.history.module(self.qualified(made).rpartition(".")[0])
        return _kind_made_by(self.canonical(made)) if self.qualified(made) and not is_users else ""

    def may_be_model(self, call: Ref) -> bool:
        """Whether a call may be of a model's method, and not of a method with that name that the user wrote."""
        kind = self.kind(call.receiver)
        return bool(call.receiver) and (kind == "model" or (not kind and call.last_identifier not in self._functions))


def imported_name(alias: Ref) -> str:
    """The full name of what one item of an import statement binds."""
    node, module = alias.node, vars(alias.statement.node).get("module")
    assert isinstance(node, ast.alias)
    return f"{module}.{node.name}" if module else node.name if node.asname else node.name.partition(".")[0]


def _of_type(nodes: list[Ref], types: tuple[type[ast.AST], ...]) -> list[Ref]:
    return [ref for ref in nodes if isinstance(ref.node, types)]


def _named(refs: list[Ref], words: tuple[str, ...]) -> list[Ref]:
    return [ref for ref in refs if ref.last_identifier in words]


def _kind_made_by(name: str) -> str:
    parts = name.split(".")
    if parts[0] != "keras":
        return "other"
    if parts[-1] in ("Model", "Sequential") or "applications" in parts:
        return "model"
    kinds = {"layers": "layer", "metrics": "metric", "optimizers": "optimizer"}
    return "layer" if parts[-1] == "Layer" else kinds.get(parts[1], "other") if parts[-1][:1].isupper() else "other"
