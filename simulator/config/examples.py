"""The example configs that ship with the package."""

from pathlib import Path


def example_config(name: str) -> Path:
    """Return the path of configs/NAME.yaml, which a wheel holds within the package and a checkout beside it."""
    package = Path(__file__).resolve().parent.parent
    folder = package / "configs" if (package / "configs").is_dir() else package.parent / "configs"
    return folder / f"{name}.yaml"
