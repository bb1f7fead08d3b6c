"""The output directory, which is filled only when all results are complete."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from relievo.errors import ProcessingError
from relievo.stylize.inputs import SourceDirectories


def check_destination(directory: Path, sources: SourceDirectories) -> None:
    for description, source in (
        ("image directory", sources.images),
        ("mask directory", sources.masks),
        ("reconstruction", sources.reconstruction),
    ):
        if source is not None and directory.resolve().is_relative_to(source.resolve()):
            raise ProcessingError(
                f"{directory} is inside the {description} {source}; choose a path outside it"
            )
    _check_empty(directory)


def _check_empty(directory: Path, ignored_path: Path | None = None) -> None:
    if not directory.exists():
        return
    if not directory.is_dir():
        raise ProcessingError(f"{directory} exists and is not a directory")
    for path in directory.iterdir():
        if ignored_path is None or path.name != ignored_path.name:
            raise ProcessingError(
                f"{directory} contains {path.name}; choose a new or empty directory"
            )


@contextmanager
def open_staging_directory(directory: Path) -> Iterator[Path]:
    """Yields a temporary directory, whose content moves to the empty `directory` on success."""
    directory.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=directory) as name:
        staging_directory = Path(name).absolute()
        yield staging_directory
        _check_empty(directory, staging_directory)
        for path in sorted(staging_directory.iterdir()):
            path.rename(directory / path.name)
