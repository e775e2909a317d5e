"""A project's Python files and notebooks, as syntax trees."""

import ast
import json
import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath

from hindcheck.codebase.files import own_files, read_text
from hindcheck.findings import Location

_OTHER_LANGUAGES = {".r", ".rmd", ".qmd", ".jl", ".m", ".do", ".sas", ".pyx", ".cpp", ".scala"}
_SUPPORTING = re.compile(
    r"(^|/)(tests?/|testing/|docs?/|test_|(conftest|setup|noxfile)\.py)|_test\."
)


@dataclass(frozen=True, eq=False)
class Source:
    """A Python file, or one cell of a notebook."""

    file: PurePosixPath
    cell: int | None
    text: str

    @cached_property
    def tree(self) -> ast.Module | None:
        """None if it is not Python that this interpreter can parse."""
        from hindcheck.probe.inside.program import without_magics

        try:
            with warnings.catch_warnings(action="ignore"):  # their escapes, not ours
                return ast.parse(without_magics(self.text) if self.cell else self.text)
        except (SyntaxError, ValueError, RecursionError):
            return None

    @cached_property
    def nodes(self) -> list[ast.AST]:
        return list(ast.walk(self.tree)) if self.tree else []

    @property
    def is_supporting(self) -> bool:
        """Tests, documentation and build scripts, which produce none of the project's results."""
        return bool(_SUPPORTING.search(str(self.file)))

    def at(self, node: ast.AST) -> Location:
        return Location(str(self.file), getattr(node, "lineno", None), self.cell)


@dataclass(frozen=True, eq=False)
class Codebase:
    root: Path
    files: Sequence[PurePosixPath]
    sources: Sequence[Source]
    other_code: Sequence[PurePosixPath]
    """Code in another language, and notebooks that cannot be opened."""

    @classmethod
    def read(cls, project: str | Path) -> "Codebase":
        root = Path(project)
        files = own_files(root)
        sources: list[Source] = []
        other_code = [file for file in files if file.suffix.lower() in _OTHER_LANGUAGES]
        for file in files:
            try:
                if file.suffix == ".py":
                    sources.append(Source(file, None, read_text(root / file)))
                elif file.suffix == ".ipynb":
                    sources += list(_cells(file, read_text(root / file)))
            except (OSError, ValueError, LookupError, TypeError, AttributeError):
                other_code.append(file)
        return cls(root, files, sources, other_code)

    @property
    def main_sources(self) -> list[Source]:
        return [source for source in self.sources if not source.is_supporting]

    @property
    def unparsed(self) -> list[Source]:
        return [source for source in self.main_sources if source.tree is None]


def _cells(file: PurePosixPath, text: str) -> Iterator[Source]:
    notebook = json.loads(text)
    language = notebook.get("metadata", {}).get("kernelspec", {}).get("language", "python")
    if not language.lower().startswith("python"):
        raise ValueError(f"a notebook in {language}")
    for number, cell in enumerate(notebook["cells"], 1):
        if cell["cell_type"] == "code":
            yield Source(file, number, "".join(cell["source"]))


def called_name(call: ast.Call) -> str:
    """`KFold` for both `KFold(5)` and `model_selection.KFold(5)`."""
    return str(getattr(call.func, "id", None) or getattr(call.func, "attr", ""))
