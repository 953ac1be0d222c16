"""The examples that ship with the command."""

from pathlib import Path

from sureval_protocols import ConfigError, did_you_mean

from ._writing import Files

_GENERATED = {".sureval", "__pycache__"}


def _home() -> Path:
    """A wheel has them inside the package; an editable install uses those of its checkout."""
    package = Path(__file__).parent.parent
    return (
        package / "examples"
        if (package / "examples").is_dir()
        else package / "../../../../examples"
    )


def examples() -> dict[str, str]:
    """Each example's name and the title of its README."""
    folders = sorted(file.parent for file in _home().glob("*/sureval.yaml"))
    return {folder.name: _title(folder / "README.md") for folder in folders}


def _title(readme: Path) -> str:
    text = readme.read_text(encoding="utf-8") if readme.exists() else ""
    return text.partition("\n")[0].lstrip("# ")


def example_files(name: str, root: Path) -> Files:
    if name not in (names := examples()):
        raise ConfigError(
            f"There is no example {name!r}.{did_you_mean(name, names)} "
            f"The examples are {', '.join(names)}."
        )
    source = _home() / name
    paths = (path.relative_to(source) for path in sorted(source.rglob("*")) if path.is_file())
    return {root / p: (source / p).read_bytes() for p in paths if _GENERATED.isdisjoint(p.parts)}
