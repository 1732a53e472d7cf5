"""One elaboration by pyslang, and its diagnostics in our words."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pyslang
from pyslang import ast, parsing, syntax

from traceguard.errors import TraceguardError
from traceguard.sva.tree import Place

MAX_RULE_FILE = 16 << 20
MAX_OPERATORS = 4000  # in a statement; pyslang recurses along a chain of them, and overflows its stack
_MOST_QUOTED = 120  # characters on each side of an error
COMMENT = re.compile(r"//.*|/\*(?s:.*?)\*/")
_STRING_OR_COMMENT = re.compile(rf'("(?:[^"\\\n]|\\.)*")|{COMMENT.pattern}')
_OPERATOR = re.compile(rb"[-+*/%&|^<>=?#.[]+|\b(?:and|or|intersect|within)\b")
# pyslang binds no expression for `default disable iff`, so it is read as a variable of this name.
DEFAULT_DISABLE = "dis$iff"
_AS_VARIABLE = (b"var    ", DEFAULT_DISABLE.encode(), b"=  ")
# Their calls are left out. They bear on no verdict, and name modules that only the simulator has.
_DUMP_TASK = re.compile(r"\$(dump|fsdb|vcdplus|shm_|wlf)")
_UNDECLARED = (
    pyslang.Diags.UndeclaredIdentifier,
    pyslang.Diags.TypoIdentifier,
    pyslang.Diags.ImplicitNamedPortNotFound,
)
_IDENTIFIERS = (syntax.SyntaxKind.IdentifierName, syntax.SyntaxKind.IdentifierSelectName)
# These are no keywords, so a design may give their names to signals.
_BUILT_IN_CLASSES = ("mailbox", "process", "semaphore", "weak_reference")
_TYPE_AS_VALUE = (pyslang.Diags.NotAValue, pyslang.Diags.DotOnType)
# These come of the module that is put around bare assertions.
_HARMLESS = (pyslang.Diags.DirectiveInsideDesignElement, pyslang.Diags.MissingTimeScale)
_UVM = [f"uvm_{level}(id, text)=${level}(text);" for level in ("warning", "error", "fatal")]
_ADVICE = {
    pyslang.Diags.CouldNotOpenIncludeFile: "Name its folder with -I.",
    pyslang.Diags.UnknownDirective: "Define it with -D, or `include its file.",
    pyslang.Diags.UnknownModule: "Give its file with another --rules.",
    pyslang.Diags.UnknownPackage: "Give its file with another --rules.",
    pyslang.Diags.UnknownClassOrPackage: "Give its file with another --rules.",
    pyslang.Diags.UnknownInterface: "Give its file with another --rules.",
    pyslang.Diags.ConstEvalNonConstVariable: "If it is the design's parameter, give it with --param.",
}


class Macros(NamedTuple):
    """The include folders and the macro definitions that -I and -D give."""

    folders: tuple[str, ...] = ()
    defines: tuple[str, ...] = ()  # NAME or NAME=TEXT

    def beside(self, paths: Iterable[Path]) -> Macros:
        return self._replace(folders=(*(str(path.resolve().parent) for path in paths), *self.folders, "."))


NO_MACROS = Macros()


def read_rules(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            text = file.read(MAX_RULE_FILE + 1)
    except OSError as error:
        raise TraceguardError(f"Cannot read {path}: {error.strerror}.") from None
    if len(text) > MAX_RULE_FILE:
        raise TraceguardError(f"{path} is larger than the limit for rules, {MAX_RULE_FILE >> 20} MiB.")
    return text


def read_code(path: Path) -> str:
    """A file's text with nothing in a comment or a string that could pass for an attribute."""
    return _STRING_OR_COMMENT.sub(lambda found: (found[1] or " ").replace("(*", ""), read_rules(path))


def line_directive(file: str, line: int = 1) -> str:
    """A directive that makes the text after it report itself as that file."""
    quoted = file.replace("\\", "/").replace('"', "'")
    return f'\n`line {line} "{quoted}" 0\n'


def placed_text(path: Path) -> str:
    """A file's text, which keeps its name and lines wherever it is pasted."""
    return line_directive(str(path)) + read_rules(path)


def lowering_name(node: Any) -> str:
    """The method that lowers a node: `_lower_binary_op` for a BinaryOp."""
    return "_lower" + re.sub("[A-Z]", lambda letter: f"_{letter[0].lower()}", node.kind.name)


def _is_fatal(found: Any) -> bool:
    # An unknown system function is only a warning to pyslang, but it drops the whole block around it.
    is_error = found.isError() and found.code not in _HARMLESS
    return bool(is_error or found.code == pyslang.Diags.UnknownSystemName)


class Parse:
    """Text as syntax, and the way back from syntax to what the user wrote."""

    def __init__(self, text: str, macros: Macros = NO_MACROS) -> None:
        self._macros = macros
        self._texts: dict[int, bytes] = {}
        self._originals: dict[str, bytes] = {}
        self._parse(text.encode(), {})
        if len(text) > MAX_OPERATORS:
            self._refuse_long_chains(text)

    def _refuse_long_chains(self, text: str) -> None:
        blanked = COMMENT.sub(lambda comment: " " * len(comment[0].encode()), text).encode()
        for statement in re.finditer(rb"[^;]+", blanked):
            if len(statement[0]) > MAX_OPERATORS and len(_OPERATOR.findall(statement[0])) > MAX_OPERATORS:
                end = self.syntax.root.getLastToken().location.buffer
                where = pyslang.SourceLocation(end, statement.end() - 1)
                raise self.error(
                    where, f"this statement has more than {MAX_OPERATORS:,} operators. Split it."
                )

    def _parse(self, text: bytes, included: Mapping[str, bytes]) -> None:
        self.sources = pyslang.SourceManager()
        self.sources.setDisableProximatePaths(True)
        for path, content in included.items():
            self.sources.assignText(path, content.decode())
        options = parsing.PreprocessorOptions()
        options.additionalIncludePaths = [Path(folder) for folder in self._macros.folders]
        options.predefines = [*self._macros.defines, *_UVM]
        bag = pyslang.Bag([options])
        self.syntax = syntax.SyntaxTree.fromFileInMemory(text.decode(), self.sources, options=bag)

    def nodes(self, *kinds: Any) -> list[Any]:
        found: list[Any] = []
        self.syntax.root.visit(lookup_table=dict.fromkeys(kinds, found.append))
        return found

    def identifiers(self) -> set[str]:
        return {name.identifier.valueText for name in self.nodes(*_IDENTIFIERS)}

    def raise_syntax_errors(self) -> None:
        for found in self.syntax.diagnostics:
            if _is_fatal(found):
                raise self.diagnosis(found)

    def offset_after(self, node: Any) -> int:
        """The offset in the main text at which a node ends, or the line that includes it does."""
        end = node.sourceRange.end
        while self.sources.isMacroLoc(end):
            end = self.sources.getExpansionRange(end).end
        if not self.sources.isIncludedFileLoc(end):
            return int(end.offset)
        while self.sources.isIncludedFileLoc(end):
            end = self.sources.getFullyExpandedLoc(self.sources.getIncludedFrom(end.buffer))
        return self._source(end).index(b"\n", end.offset)

    def place(self, span: Any) -> Place:
        """Where the user wrote a span. Text from a macro is in its argument, or else is its whole use."""
        start, end = span.start, span.end
        while self.sources.isMacroArgLoc(start) and self.sources.isMacroArgLoc(end):
            first, last = self.sources.getOriginalLoc(start), self.sources.getOriginalLoc(end)
            if start.buffer != end.buffer:
                break
            start, end = first, last
        start = self.sources.getFullyExpandedLoc(start)
        while self.sources.isMacroLoc(end):
            end = self.sources.getExpansionRange(end).end
        source = self._source(start)
        stop = max(start.offset, end.offset) if end.buffer == start.buffer else start.offset
        line_start, line_stop = source.rfind(b"\n", 0, start.offset) + 1, source.find(b"\n", stop)
        parts = source[start.offset : stop], source[line_start : start.offset], source[stop:line_stop]
        text, before, after = (part.decode(errors="replace").replace("\r", "") for part in parts)
        return Place(self.sources.getFileName(start), self.sources.getLineNumber(start), text, before, after)

    def error(self, location: Any, problem: str) -> TraceguardError:
        """An error that shows its line, with a caret."""
        place = self.place(pyslang.SourceRange(location, location))
        before, after = place.before[-_MOST_QUOTED:], (place.text + place.after)[:_MOST_QUOTED]
        line, caret = (before + after).partition("\n")[0].expandtabs(1), " " * len(before) + "^"
        return TraceguardError(f"{place}:{len(place.before) + 1}: {problem}\n{line}\n{caret}")

    def unsupported(self, location: Any, what: str) -> TraceguardError:
        return self.error(location, f"{what} is not supported. docs/assertions.md lists what is.")

    def diagnosis(self, found: Any) -> TraceguardError:
        problem = pyslang.DiagnosticEngine(self.sources).formatMessage(found)
        if found.code in _ADVICE:
            problem += f". {_ADVICE[found.code]}"
        return self.error(found.location, problem) if found.location else TraceguardError(problem)

    def _file(self, location: Any) -> str:
        return str(self.sources.getFullPath(location.buffer))

    def _source(self, location: Any) -> bytes:
        if location.buffer.id not in self._texts:
            text = self._originals.get(self._file(location))
            try:
                text = text or self.sources.getSourceText(location.buffer).encode().rstrip(b"\0")
            except UnicodeDecodeError:
                text = Path(self._file(location)).read_bytes()
            self._texts[location.buffer.id] = text + b"\n"
        return self._texts[location.buffer.id]


class Design(Parse):
    """Text that pyslang has elaborated. Errors other than those of syntax wait for `raise_errors`."""

    def __init__(
        self,
        text: str,
        top: str | None = None,
        parameters: Mapping[str, object] = {},
        macros: Macros = NO_MACROS,
    ) -> None:
        super().__init__(text, macros)
        self.raise_syntax_errors()
        if "default" in text or "`include" in text or _DUMP_TASK.search(text):
            self._rewrite(text.encode())
        options = ast.CompilationOptions()
        options.topModules = {top} if top else set()
        options.paramOverrides = [f"{name}={value}" for name, value in parameters.items()]
        options.errorLimit = 0
        # A trace has bits where the design had an enumeration.
        options.flags = (
            ast.CompilationFlags.RelaxEnumConversions | ast.CompilationFlags.DisableInstanceCaching
        )
        self._compilation = ast.Compilation(pyslang.Bag([options]))
        self._compilation.addSyntaxTree(self.syntax)
        errors = list(filter(_is_fatal, self._compilation.getAllDiagnostics()))
        # A bind's target is in the trace, where pyslang cannot find it. Its instance is elaborated apart.
        binds = [bind.sourceRange for bind in self.nodes(syntax.SyntaxKind.BindDirective)] if errors else []
        self._errors = [found for found in errors if not any(self._lies_in(found, bind) for bind in binds)]

    def _edits(self) -> Iterator[tuple[Any, bytes]]:
        """Places, and what to write over the text there."""
        for node in self.nodes(syntax.SyntaxKind.DefaultDisableDeclaration):
            words = node.defaultKeyword, node.disableKeyword, node.iffKeyword
            for word, replacement in zip(words, _AS_VARIABLE, strict=True):
                yield self.sources.getFullyOriginalLoc(word.location), replacement
        for name in self.nodes(syntax.SyntaxKind.SystemName):
            call = name.parent if name.parent.kind == syntax.SyntaxKind.InvocationExpression else name
            start, end = call.sourceRange.start, call.sourceRange.end
            if _DUMP_TASK.match(name.systemIdentifier.valueText) and not self.sources.isMacroLoc(start):
                yield start, re.sub(rb"\S", b" ", self._source(start)[start.offset : end.offset])

    def _rewrite(self, text: bytes) -> None:
        edited: dict[str, bytearray] = {}
        main = None
        for at, replacement in self._edits():
            file = self._file(at)
            main = main if self.sources.isIncludedFileLoc(at) else file
            source = edited.setdefault(file, bytearray(self._source(at)))
            source[at.offset : at.offset + len(replacement)] = replacement
            self._originals[file] = self._source(at)
        if edited:
            texts = {file: re.sub(b"[\x80-\xff]", b"?", source) for file, source in edited.items()}
            self._texts = {}
            self._parse(texts.pop(main) if main is not None else text, texts)

    def _lies_in(self, found: Any, span: Any) -> bool:
        if not found.location:
            return False
        at, start, end = map(self.sources.getFullyExpandedLoc, (found.location, span.start, span.end))
        return bool(at.buffer == start.buffer and start.offset <= at.offset <= end.offset)

    @property
    def tops(self) -> Sequence[Any]:
        return list(self._compilation.getRoot().topInstances)

    @property
    def undeclared(self) -> dict[str, Any]:
        """Names that nothing declares, each with its first use."""
        uses = [found for found in self._errors if found.code in _UNDECLARED]
        names = {str(found.args[0]): found.location for found in reversed(uses)}
        if any(found.code in _TYPE_AS_VALUE for found in self._errors):
            words = (node.identifier for node in self.nodes(*_IDENTIFIERS))
            names |= {word.valueText: word.location for word in words if word.valueText in _BUILT_IN_CLASSES}
        return names

    @property
    def unknown_member(self) -> tuple[str, Any] | None:
        """If the first error is that a scope lacks a name, that name and its use."""
        is_unknown = self._errors and self._errors[0].code == pyslang.Diags.CouldNotResolveHierarchicalPath
        return (str(self._errors[0].args[0]), self._errors[0].location) if is_unknown else None

    def raise_errors(self) -> None:
        if self._errors:
            raise self.diagnosis(self._errors[0])

    def attributes(self, symbol: Any) -> dict[str, str]:
        """A symbol's attributes by name. One without a value reads "1"."""
        return {
            found.name: found.value.convertToStr().value
            if '"' in str(found.syntax)
            else str(int(found.value.value))
            for found in self._compilation.getAttributes(symbol)
        }

    def context(self) -> Any:
        """A new context for evaluating constants."""
        return ast.EvalContext(self.tops[0])
