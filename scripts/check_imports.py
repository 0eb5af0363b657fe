#!/usr/bin/env python3
"""Fail if a module of src/ has an import that ALLOWED_IMPORTS does not list, or if imports form a cycle.

An import counts against the module that defines the item, so a re-export does not hide it. Unit tests are not checked.
Cycles are detected among the members of each directory. Items of the directory's own mod.rs belong to all its members.
"""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from os.path import commonprefix
from pathlib import Path

SOURCE_DIRECTORY = Path(__file__).resolve().parent.parent / "src"

# By directory of src/, the other directories that it may import. docs/architecture.md has the same table.
ALLOWED_IMPORTS = {
    "model": "",
    "readers": "model",
    "checker": "model",
    "milp": "model",
    "solver": "model checker milp",
    "analysis": "model checker solver",
    "analysis/plan": "milp",  # For hitting sets, in addition to the imports of analysis.
    "toolchain": "model readers checker milp solver analysis",
    "crossbar": "model milp",
    "report": "model readers checker milp solver analysis toolchain crossbar",
    "commands": "model readers checker milp solver analysis toolchain crossbar report",
    "cli": "model readers checker milp solver analysis toolchain crossbar report commands",
}
# The checker derives reachability, dependencies and obstacles itself, so that it shares no such code with the solver.
FORBIDDEN_IMPORTS = {"checker": ("model/graph", "model/chip_obstacles", "model/edit")}
# The importer may name only `crate::solver::Item`, and no submodule.
ROOT_ONLY_IMPORTS = {"analysis": "solver"}

RustPath = tuple[str, ...]
USE_DECLARATION = re.compile(r"^\s*(?:pub(?:\([^)]*\))? )?use ([^;]+);", re.MULTILINE)


def read_modules(source_directory: Path) -> dict[RustPath, str]:
    """Return the code of each library module, without comments and unit tests."""
    modules = {}
    for file in sorted(source_directory.rglob("*.rs")):
        segments = file.relative_to(source_directory).with_suffix("").parts
        if segments != ("main",):
            code = re.split(r"#\[cfg\(test\)\]\nmod \w+ \{", re.sub(r"//.*", "", file.read_text()))[0]
            modules[segments[:-1] if segments[-1] in ("mod", "lib") else segments] = code
    return modules


def expand_use_tree(tree: str) -> Iterator[tuple[str, str]]:
    """Yield the local name and the path of each leaf of a `use` tree. The local name of a glob is `*`."""
    tree = re.sub(r"\s", "", tree.replace(" as ", "="))
    while group := re.search(r"([\w:]*)\{([^{}]*)\}", tree):
        tree = tree.replace(group[0], ",".join(group[1] + item for item in group[2].split(",") if item), 1)
    for leaf in tree.split(","):
        path, _, alias = leaf.partition("=")
        yield alias or path.removesuffix("::self").rpartition("::")[2], path


def is_within(path: RustPath, directory: str) -> bool:
    prefix = tuple(directory.split("/"))
    return path[: len(prefix)] == prefix


class Crate:
    """The modules of a crate, with name resolution for paths and re-exports."""

    def __init__(self, source_directory: Path) -> None:
        self.modules = read_modules(source_directory)
        self.use_leaves = {
            module: [leaf for tree in USE_DECLARATION.findall(code) for leaf in expand_use_tree(tree)]
            for module, code in self.modules.items()
        }

    def make_absolute(self, module: RustPath, path: str) -> RustPath:
        """Return `path`, as written in `module`, relative to the crate's root."""
        for segment in path.split("::"):
            module = {"crate": (), "super": module[:-1], "self": module}.get(segment, (*module, segment))
        return module

    def list_imports(self, module: RustPath) -> set[RustPath]:
        """Return the absolute paths that `module` names, in `use` declarations and inline."""
        inline_paths = re.findall(r"(?<!in )(?<!::)\b[a-z_]+(?:::\w+)+", USE_DECLARATION.sub("", self.modules[module]))
        paths = [path for _, path in self.use_leaves[module]] + inline_paths
        return {self.make_absolute(module, path) for path in paths}

    def get_enclosing_module(self, path: RustPath) -> RustPath:
        """Return the longest prefix of `path` that is a module."""
        return next(path[:length] for length in range(len(path), -1, -1) if path[:length] in self.modules)

    def trace_import(self, path: RustPath, visited: tuple[RustPath, ...] = ()) -> tuple[RustPath, ...]:
        """Return the modules that `path` resolves through: each that re-exports the item, then its definer."""
        module = self.get_enclosing_module(path)
        trace = (*visited, module)
        if path == module or module in visited:
            return trace
        item, *suffix = path[len(module) :]
        for name, source in self.use_leaves[module]:
            source_path = self.make_absolute(module, source)
            if name == item != "*":
                return self.trace_import((*source_path, *suffix), trace)
        for name, source in self.use_leaves[module]:
            if name == "*" and item != "*":
                candidate = self.trace_import((*self.make_absolute(module, source)[:-1], item, *suffix), trace)
                if re.search(rf"\b(?:struct|enum|trait|type|fn|const|static) {item}\b", self.modules[candidate[-1]]):
                    return candidate
        return trace


def find_violation(importer: RustPath, trace: tuple[RustPath, ...]) -> str | None:
    """Return the rule that `importer` breaks by an import that resolves through the modules of `trace`."""
    definer = trace[-1]
    foreign_modules = [module for module in trace if module[:1] not in ((), importer[:1])]
    allowed = [name for key, names in ALLOWED_IMPORTS.items() if is_within(importer, key) for name in names.split()]
    for forbidden in FORBIDDEN_IMPORTS.get(importer[0], ()):
        if is_within(definer, forbidden):
            return f"{importer[0]}/ may not import {forbidden}"
    if disallowed := [module[0] for module in foreign_modules if module[0] not in allowed]:
        return f"{importer[0]}/ may not import {disallowed[0]}/"
    root_only = ROOT_ONLY_IMPORTS.get(importer[0])
    if foreign_modules and foreign_modules[0][0] == root_only and len(foreign_modules[0]) > 1:
        return f"{importer[0]}/ may import only the root of {root_only}/"
    return None


def find_errors(crate: Crate) -> Iterator[str]:
    """Yield a message for each unlisted directory, each disallowed import, and each directory with a cycle."""
    graphs: defaultdict[RustPath, TopologicalSorter[str]] = defaultdict(TopologicalSorter)
    for module in filter(None, crate.modules):
        if len(module) == 1 and module[0] not in ALLOWED_IMPORTS:
            yield f"src/{module[0]} has no row in ALLOWED_IMPORTS"
        for path in sorted(crate.list_imports(module)):
            trace = crate.trace_import(path)
            if violation := find_violation(module, trace):
                yield f"{'::'.join(module)} imports {'::'.join(path)}: {violation}"
            definer = trace[-1]
            depth = len(commonprefix([module, definer]))
            if depth < min(len(module), len(definer)):
                graphs[module[:depth]].add(definer[depth], module[depth])
    for directory, graph in graphs.items():
        try:
            graph.prepare()
        except CycleError as error:
            yield f"import cycle in {'/'.join(('src', *directory))}: {' -> '.join(error.args[1])}"


def main() -> None:
    crate = Crate(SOURCE_DIRECTORY)
    if errors := list(find_errors(crate)):
        sys.exit("\n".join(errors))
    print(f"the imports of {len(crate.modules)} modules are allowed and acyclic")


if __name__ == "__main__":
    main()
