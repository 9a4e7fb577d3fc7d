"""MkDocs hooks that add what lies outside docs/: the README, the files that pages link to, and the Python names."""

import importlib
import posixpath
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

ROOT = Path(__file__).resolve().parent.parent
DOCS = ROOT / "docs"
LINK = re.compile(r"(?<=\]\()(?![a-z]+:|#)[^)#\s]+")
IMAGES = (".png", ".svg")


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """Give every linked file of the repository a page, so that the same links work in a checkout and in the site."""
    pending = [ROOT / "README.md", *(DOCS / file.src_uri for file in files.documentation_pages())]
    seen = set(pending)

    def relink(match: re.Match[str]) -> str:
        target = (source.parent / match[0]).resolve()
        if not target.exists():
            return match[0]  # MkDocs reports it
        if target not in seen and not target.is_relative_to(DOCS):
            seen.add(target)
            pending.append(target)
        return posixpath.relpath(_address(target), posixpath.dirname(_address(source)))

    while pending:
        source = pending.pop()
        content = source.read_bytes() if source.suffix in IMAGES else _page(source)
        if source.suffix == ".md":
            content = LINK.sub(relink, content)
        if old := files.get_file_from_path(_address(source)):
            files.remove(old)
        files.append(File.generated(config, _address(source), content=content))
    return files


def _address(path: Path) -> str:
    if path.is_relative_to(DOCS):
        return path.relative_to(DOCS).as_posix()
    if path == ROOT / "README.md":
        return "index.md"
    return f"repository/{path.relative_to(ROOT).as_posix()}" + ("" if path.suffix in (".md", *IMAGES) else ".md")


def _page(path: Path) -> str:
    if path == DOCS / "reference/python.md":
        return path.read_text(encoding="utf-8") + "".join(map(_names_of, ("simulator", "workloads")))
    if path.suffix == ".md":
        return path.read_text(encoding="utf-8")
    text = "\n".join(sorted(one.name for one in path.iterdir())) if path.is_dir() else path.read_text(encoding="utf-8")
    return f"# `{path.relative_to(ROOT)}`\n\n````{path.suffix[1:]}\n{text}\n````\n"


def _names_of(package: str) -> str:
    names = sorted(importlib.import_module(package).__all__, key=str.lower)
    return f"\n## `{package}`\n" + "".join(f"\n::: {package}.{name}\n" for name in names)
