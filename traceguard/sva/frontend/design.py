"""One elaboration by pyslang, and its diagnostics in our words."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pyslang
from pyslang import ast, syntax

from traceguard.errors import TraceguardError
from traceguard.sva.tree import Place

MAX_RULE_FILE = 16 << 20
_UNDECLARED = (pyslang.Diags.UndeclaredIdentifier, pyslang.Diags.TypoIdentifier)


def read_rules(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            text = file.read(MAX_RULE_FILE + 1)
    except OSError as error:
        raise TraceguardError(f"Cannot read {path}: {error.strerror}.") from None
    if len(text) > MAX_RULE_FILE:
        raise TraceguardError(f"{path} is larger than the limit for rules, {MAX_RULE_FILE >> 20} MiB.")
    return text


def line_directive(file: str) -> str:
    """Makes the text that follows report itself as that file."""
    quoted = file.replace("\\", "/").replace('"', "'")
    return f'\n`line 1 "{quoted}" 0\n'


def lowering_name(node: Any) -> str:
    """The method that lowers a node: `_lower_binary_op` for a BinaryOp."""
    return "_lower" + re.sub("[A-Z]", lambda letter: f"_{letter[0].lower()}", node.kind.name)


class Design:
    def __init__(self, text: str, top: str | None = None, parameters: Mapping[str, object] = {}) -> None:
        self._sources = pyslang.SourceManager()
        self.syntax = syntax.SyntaxTree.fromText(text, self._sources)
        options = ast.CompilationOptions()
        options.topModules = {top} if top else set()
        options.paramOverrides = [f"{name}={value}" for name, value in parameters.items()]
        options.errorLimit = 0
        self._compilation = ast.Compilation(pyslang.Bag([options]))
        self._compilation.addSyntaxTree(self.syntax)
        self._errors = [found for found in self._compilation.getAllDiagnostics() if found.isError()]

    @property
    def tops(self) -> Sequence[Any]:
        return list(self._compilation.getRoot().topInstances)

    @property
    def undeclared(self) -> dict[str, Any]:
        """Names that nothing declares, each with its first use."""
        uses = [found for found in self._errors if found.code in _UNDECLARED]
        return {str(found.args[0]): found.location for found in reversed(uses)}

    def raise_errors(self, ignore_undeclared: bool = False) -> None:
        errors = [found for found in self._errors if not (ignore_undeclared and found.code in _UNDECLARED)]
        if errors:
            report = pyslang.DiagnosticEngine.reportAll(self._sources, errors[:1])
            raise TraceguardError(report.replace(": error: ", ": ", 1).rstrip())

    @property
    def has_syntax_errors(self) -> bool:
        return any(found.isError() for found in self.syntax.diagnostics)

    def attributes(self, symbol: Any) -> dict[str, str]:
        """An attribute without a value reads "1"."""
        return {
            found.name: found.value.convertToStr().value
            if '"' in str(found.syntax)
            else str(int(found.value.value))
            for found in self._compilation.getAttributes(symbol)
        }

    def constant(self, expression: Any) -> Any:
        """Its value, or None if it is not constant."""
        return expression.eval(ast.EvalContext(self.tops[0])).value

    def place(self, span: Any) -> Place:
        start, end = (self._sources.getFullyExpandedLoc(location) for location in (span.start, span.end))
        text = self._source(start)[start.offset : end.offset].decode(errors="replace")
        return Place(self._sources.getFileName(start), self._sources.getLineNumber(start), text)

    def error(self, location: Any, problem: str) -> TraceguardError:
        """An error that shows its line, with a caret."""
        at = self._sources.getFullyExpandedLoc(location)
        source, column = self._source(at), self._sources.getColumnNumber(at)
        line = source[at.offset - column + 1 :].partition(b"\n")[0].decode(errors="replace").rstrip("\0\r")
        where = f"{self._sources.getFileName(at)}:{self._sources.getLineNumber(at)}:{column}"
        return TraceguardError(f"{where}: {problem}\n{line.expandtabs(1)}\n{'^':>{column}}")

    def unsupported(self, location: Any, what: str) -> TraceguardError:
        return self.error(location, f"{what} is not supported. docs/rules.md lists what is.")

    def _source(self, location: Any) -> bytes:
        return self._sources.getSourceText(location.buffer).encode()
