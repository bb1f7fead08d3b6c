"""Progress events, and their delivery to a callback, a tqdm bar and `logging`."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from relievo.errors import ArgumentTypeError

if TYPE_CHECKING:
    from tqdm import tqdm

logger = logging.getLogger("relievo")


@dataclass(frozen=True)
class ProgressEvent:
    """A step of a stage, or a message. Only the latter types have a `message`."""

    type: Literal["stage_started", "stage_advanced", "stage_finished", "info", "warning"]
    stage: str = ""
    task_count: int = 0
    completed_task_count: int = 0
    cached_task_count: int = 0
    elapsed_s: float = 0
    message: str = ""


ProgressCallback: TypeAlias = Callable[[ProgressEvent], object]
Progress: TypeAlias = "ProgressCallback | tqdm[Any] | bool | None"


def update_bar(bar: "tqdm[Any]", event: ProgressEvent) -> None:
    if event.type == "stage_started":
        bar.set_description(event.stage, refresh=False)
        bar.reset(total=event.task_count)
    elif event.stage:
        bar.update(event.completed_task_count - bar.n)


@contextmanager
def open_progress(progress: Progress) -> Iterator[ProgressCallback | None]:
    """Yields the callback for the `progress` argument of a function."""
    if progress is None or progress is False:
        yield None
    elif callable(progress) and not isinstance(progress, type):
        yield progress
    else:
        from tqdm import auto, tqdm  # Importing it takes longer than a small call.

        if progress is True:
            with auto.tqdm(unit="task", leave=False) as bar:
                yield lambda event: update_bar(bar, event)
        elif isinstance(progress, tqdm):
            yield lambda event: update_bar(progress, event)
        else:
            raise ArgumentTypeError(
                f"progress must be a bool, a function or a tqdm instance, not {progress!r}"
            )


def log_event(event: ProgressEvent) -> None:
    if event.message:
        logger.log(logging.WARNING if event.type == "warning" else logging.INFO, event.message)
