"""The results of whole jobs. docs/report-schema.md describes their fields."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from relievo.models import Model, read_model
from relievo.surfaces import Mesh, PointCloud, read_cloud, read_mesh


def find_mesh_path(output_directory: Path) -> Path:
    """Returns the path of the untextured mesh among the results, which may not exist."""
    imported_path = output_directory / "mesh-imported.ply"
    return imported_path if imported_path.exists() else output_directory / "mesh.ply"


@dataclass(frozen=True)
class Finding:
    """A failed check, with the measured `value` and its `limit` if it has them."""

    code: str
    level: Literal["doubtful", "poor"]
    message: str
    value: float | None = None
    limit: float | None = None


@dataclass(frozen=True)
class Verdict:
    """`level` is the worst level of the `findings`, or "good" if there are none."""

    level: Literal["good", "doubtful", "poor"]
    findings: tuple[Finding, ...]


@dataclass(frozen=True)
class JobResult:
    """The base class of the results that have a report.json."""

    output_directory: Path

    def read_report(self) -> dict[str, Any]:
        """Returns the content of report.json."""
        report: dict[str, Any] = json.loads((self.output_directory / "report.json").read_bytes())
        return report


@dataclass(frozen=True)
class Reconstruction(JobResult):
    """The summary of a run. A count is 0 if the run omitted its stage.

    `verdict` is None if the run wrote no results, as a shard does.
    """

    verdict: Verdict | None
    image_count: int
    registered_image_count: int
    point_count: int
    face_count: int
    textured_face_count: int
    map_paths: tuple[Path, ...]

    def read_model(self) -> Model:
        """Reads the cameras and tie points in sparse/0."""
        return read_model(self.output_directory / "sparse/0")

    def read_cloud(self) -> PointCloud:
        """Reads cloud.ply."""
        return read_cloud(self.output_directory / "cloud.ply")

    def read_mesh(self) -> Mesh:
        """Reads mesh.ply, or mesh-imported.ply if mesh.ply was the argument `mesh`."""
        return read_mesh(find_mesh_path(self.output_directory))


@dataclass(frozen=True)
class BandStacks(JobResult):
    """The summary of `bands`, which wrote one TIFF file per stack."""

    verdict: Verdict
    stack_count: int


@dataclass(frozen=True)
class CameraGroup:
    """The images with the same camera metadata and size."""

    long_side_px: int
    short_side_px: int
    image_count: int
    make_and_model: str | None = None
    focal_length_px: float | None = None


@dataclass(frozen=True)
class Video:
    """The header of a video file."""

    name: str
    width_px: int
    height_px: int
    duration_s: float


@dataclass(frozen=True)
class Band:
    """A spectral band."""

    name: str
    wavelength_nm: float


@dataclass(frozen=True)
class Problem:
    """A problem with the inputs. With the level "error", `reconstruct` would fail."""

    code: str
    level: Literal["warning", "error"]
    message: str


@dataclass(frozen=True)
class Estimate:
    """The expected cost of a run on this machine's CPU, with an empty cache."""

    duration_s: float
    memory_bytes: int
    disk_bytes: int


@dataclass(frozen=True)
class CheckResult:
    """What `check` found in the headers and the survey files."""

    image_count: int
    gnss_image_count: int
    cameras: tuple[CameraGroup, ...]
    videos: tuple[Video, ...]
    bands: tuple[Band, ...]
    problems: tuple[Problem, ...]
    notes: tuple[str, ...]
    estimate: Estimate
