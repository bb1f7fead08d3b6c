"""Whole jobs on files, as on the command line."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Unpack

from relievo import _core
from relievo._call import open_call
from relievo._validation import (
    MAX_COORDINATE,
    PathLike,
    check_number,
    check_optional_path,
    check_path,
    check_type,
)
from relievo.errors import ArgumentError, ArgumentTypeError
from relievo.options import (
    BandsOptions,
    CheckOptions,
    DemoOptions,
    ExportFormat,
    ExportOptions,
    ReconstructOptions,
    ResourceOptions,
)
from relievo.progress import Progress, logger
from relievo.results import (
    Band,
    BandStacks,
    CameraGroup,
    CheckResult,
    Estimate,
    Finding,
    JobResult,
    Problem,
    Reconstruction,
    Verdict,
    Video,
)


def _parse_verdict(section: dict[str, Any]) -> Verdict:
    verdict = Verdict(section["level"], tuple(Finding(**entry) for entry in section["findings"]))
    if verdict.findings:
        codes = ", ".join(finding.code for finding in verdict.findings)
        logger.warning("the verdict is %s: %s", verdict.level, codes)
    return verdict


def _parse_summary(output_directory: Path, line: str) -> Reconstruction:
    summary = json.loads(line)
    return Reconstruction(
        output_directory,
        verdict=summary["verdict"] and _parse_verdict(summary["verdict"]),
        map_paths=tuple(output_directory / name for name in summary["map_file_names"]),
        **{key: value for key, value in summary.items() if key.endswith("_count")},
    )


def reconstruct(
    images: PathLike,
    output_directory: PathLike,
    *,
    progress: Progress = None,
    **options: Unpack[ReconstructOptions],
) -> Reconstruction:
    """Reconstructs the image directory or video `images`, as `relievo reconstruct` does.

    `progress` is True for a progress bar, a tqdm instance, or a function that receives each
    `ProgressEvent` on the calling thread. Ctrl-C, or an exception from that function, cancels the
    run, and a later call resumes it. `ReconstructOptions` lists the `options`.
    """
    input_path = check_path("images", images)
    output_path = check_path("output_directory", output_directory)
    with open_call(options, ReconstructOptions, progress) as call:
        return _parse_summary(output_path, _core.reconstruct(call, input_path, output_path))


def demo(
    output_directory: PathLike, *, progress: Progress = None, **options: Unpack[DemoOptions]
) -> Reconstruction:
    """Renders a scene into `output_directory`/scene, and reconstructs it from its images."""
    output_path = check_path("output_directory", output_directory)
    with open_call(options, DemoOptions, progress) as call:
        return _parse_summary(output_path, _core.run_demo(call, output_path))


def check(images: PathLike, **options: Unpack[CheckOptions]) -> CheckResult:
    """Validates the inputs of `reconstruct` from their headers, and estimates its cost."""
    with open_call(options, CheckOptions) as call:
        report = json.loads(_core.check(call, check_path("images", images)))
    return CheckResult(
        report["image_count"],
        report["gnss_image_count"],
        tuple(CameraGroup(**entry) for entry in report["cameras"]),
        tuple(Video(**entry) for entry in report["videos"]),
        tuple(Band(**entry) for entry in report["bands"]),
        tuple(Problem(**entry) for entry in report["problems"]),
        tuple(report["notes"]),
        Estimate(**report["estimate"]),
    )


def export(
    output_directory: PathLike,
    to: ExportFormat,
    output: PathLike,
    *,
    images: PathLike | None = None,
    masks: PathLike | None = None,
    progress: Progress = None,
    **options: Unpack[ResourceOptions],
) -> Path:
    """Converts the results in `output_directory` to the file or directory `output`, and returns it.

    `images` and `masks` are needed only if those directories have moved.
    """
    destination = check_path("output", output)
    with open_call({**options, "to": check_type("to", to, str)}, ExportOptions, progress) as call:
        _core.export(
            call,
            check_path("output_directory", output_directory),
            destination,
            check_optional_path("images", images),
            check_optional_path("masks", masks),
        )
    return destination


def _format_base(base: PathLike | float | None) -> str | None:
    if base is None or (isinstance(base, str) and base in ("plane", "lowest", "dtm")):
        return base
    if isinstance(base, str | os.PathLike):
        return str(check_path("base", base))
    return f"{check_number('base', base, -MAX_COORDINATE, MAX_COORDINATE):+}"


def measure(
    output_directory: PathLike,
    kind: Literal["volume", "profile"],
    geometry: PathLike | Mapping[str, Any],
    *,
    base: PathLike | float | None = None,
    spacing: float | None = None,
    **options: Unpack[ResourceOptions],
) -> list[dict[str, Any]]:
    """Measures volumes or profiles, and returns what `relievo measure --json` prints.

    `geometry` is a GeoJSON file or mapping. `base` is "plane", "lowest", "dtm", a height, or the
    path of another output directory or DSM. `spacing` is in meters.
    """
    if check_type("kind", kind, str) not in ("volume", "profile"):
        raise ArgumentError(f"kind must be 'volume' or 'profile', but is {kind!r}")
    geometry_path, geometry_text = None, ""
    if isinstance(geometry, Mapping):
        try:
            geometry_text = json.dumps(dict(geometry))
        except (TypeError, ValueError) as error:
            raise ArgumentTypeError(f"geometry must be GeoJSON: {error}") from None
    else:
        geometry_path = check_path("geometry", geometry)
    with open_call(options) as call:
        text = _core.measure(
            call,
            check_path("output_directory", output_directory),
            kind == "volume",
            geometry_path,
            geometry_text,
            _format_base(base),
            None if spacing is None else check_number("spacing", spacing, 0, MAX_COORDINATE),
        )
    measurements: list[dict[str, Any]] = json.loads(text)
    return measurements


def bands(
    captures: PathLike,
    output_directory: PathLike,
    *,
    progress: Progress = None,
    **options: Unpack[BandsOptions],
) -> BandStacks:
    """Registers the bands of the multispectral `captures`, and writes them as reflectance."""
    output_path = check_path("output_directory", output_directory)
    with open_call(options, BandsOptions, progress) as call:
        stack_count = _core.stack_bands(call, check_path("captures", captures), output_path)
    verdict = _parse_verdict(JobResult(output_path).read_report()["verdict"])
    return BandStacks(output_path, verdict, stack_count)
