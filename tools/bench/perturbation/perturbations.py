"""The perturbations. Each modifies a case with a random strength, and returns its description."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from shared_tools import Array

from perturbation.camera import Camera
from perturbation.case import Case, CaseImage, Poster
from perturbation.rectangle_scenes import Generator

MIN_IMAGE_COUNT = 8
MAX_IMAGE_COUNT = 24


def fit_into_source(camera: Camera, source: Camera) -> Camera:
    """Increases the focal length of `camera` until `source` covers its field of view."""
    while not source.contains_pixels(
        source.project_points(camera.compute_bearings(camera.sample_border()))
    ).all():
        camera = camera.crop_raster(1.005)
    return camera


def sample_subset(case: Case, generator: Generator) -> list[CaseImage]:
    """Returns one, or up to half, of the images: either consecutive or scattered."""
    count = generator.integers(1, len(case.images) // 2 + 1)
    if generator.random() < 0.6:
        start = generator.integers(len(case.images) - count + 1)
        return case.images[start : start + count]
    return [case.images[i] for i in generator.choice(len(case.images), count, replace=False)]


def reduce_frame_rate(case: Case, generator: Generator) -> str:
    """Skips frames with a constant or a varying stride."""
    min_stride, max_stride = generator.choice([(2, 2), (2, 2), (3, 3), (1, 3)])
    indices = np.cumsum([0, *generator.integers(min_stride, max_stride + 1, len(case.images))])
    case.images = [case.images[index] for index in indices if index < len(case.images)]
    return f"stride {min_stride}" + (f" to {max_stride}" if max_stride > min_stride else "")


def drop_images(case: Case, generator: Generator) -> str:
    """Drops interior images: either one run, or scattered ones."""
    interior = np.arange(1, len(case.images) - 1)
    if generator.random() < 0.5:
        count, pattern = generator.integers(2, 4), "consecutive"
        indices = generator.choice(interior[: -count + 1]) + np.arange(count)
    else:
        count, pattern = round(len(case.images) * generator.uniform(0.15, 0.35)), "scattered"
        indices = generator.choice(interior, count, replace=False)
    case.images = [image for index, image in enumerate(case.images) if index not in indices]
    return f"dropped {count} {pattern}"


def change_lens(case: Case, generator: Generator) -> str:
    """Uses a fisheye if the base set has one; otherwise it is limited to the base's field."""
    camera, source = case.images[0].camera, case.base.camera
    kind = generator.choice(["barrel", "pincushion", "fisheye"], p=(0.55, 0.3, 0.15))
    # Starts too wide, since barrel distortion shortens the focal length that fits.
    camera = camera.crop_raster(0.9)
    if source.is_fisheye or kind == "fisheye":
        kind = "fisheye"
        # From equisolid (-1/24) toward stereographic (1/12).
        camera = replace(camera, k1=generator.uniform(-0.03, 0.04), is_fisheye=True)
        if source.is_fisheye:
            half_angle_rad = np.radians(generator.uniform(105, 178) / 2)
            focal_length_px = camera.width / 2 / camera.compute_radii(half_angle_rad)
            camera = replace(camera, fx=focal_length_px, fy=focal_length_px)
    elif kind == "barrel":
        k1 = generator.uniform(-0.3, -0.08)
        # The polynomial is monotonic for k2 > 0.45 k1^2.
        camera = replace(camera, k1=k1, k2=generator.uniform(0.6, 1.3) * k1**2)
    else:
        camera = replace(camera, k1=generator.uniform(0.04, 0.15))
    camera = fit_into_source(camera, source)
    for image in case.images:
        image.camera = camera
        if image.tagged_focal_length:
            image.tagged_focal_length = camera.fx / camera.width
    edge_bearing = camera.compute_bearings(np.array([0, camera.cy]))
    return f"{kind} {2 * np.degrees(np.arccos(edge_bearing[2])):.0f} deg, k1 {camera.k1:.2f}"


def zoom_images(case: Case, generator: Generator) -> str:
    max_zoom = np.exp(generator.uniform(np.log(1.08), np.log(1.8)))
    pattern = generator.choice(["step", "ramp", "random", "constant"], p=(0.5, 0.2, 0.2, 0.1))
    images = sample_subset(case, generator) if pattern == "step" else case.images
    exponents = {
        "ramp": np.linspace(0, 1, len(images))[:: generator.choice([-1, 1])],
        "random": generator.random(len(images)),
    }.get(pattern, np.ones(len(images)))
    tags = generator.choice(
        ["stale tags", "DigitalZoomRatio", "focal tag", "DigitalZoomRatio and focal tag"],
        p=(0.4, 0.25, 0.2, 0.15),
    )
    for image, zoom in zip(images, max_zoom**exponents, strict=True):
        image.camera = image.camera.crop_raster(zoom)
        if "DigitalZoomRatio" in tags:
            image.digital_zoom_ratio = zoom
        if "focal tag" in tags and image.tagged_focal_length:
            image.tagged_focal_length *= zoom
    suffix = f", {tags}" if images[0].tagged_focal_length else ""
    return f"zoom {pattern} {max_zoom:.2f}x on {len(images)}{suffix}"


def stabilize_images(case: Case, generator: Generator) -> str:
    """Moves and rolls a crop window, as electronic stabilization does."""
    zoom = generator.uniform(1.1, 1.25)
    for image in case.images:
        # The limits keep the rolled window inside the frame.
        offset = np.clip(generator.normal(0.5, 0.2, 2), 0.15, 0.85)
        image.camera = image.camera.crop_raster(zoom, offset)
        image.roll_rad = generator.uniform(-0.1, 0.1) * (zoom - 1)
    return f"stabilization {zoom:.2f}x"


def crop_images(case: Case, generator: Generator) -> str:
    """Crops off-center, and leaves the tags stale."""
    pattern = generator.choice(["stabilized", "equal", "varying", "some", "some, not resized"])
    if pattern == "stabilized":
        return stabilize_images(case, generator)
    zoom, offset = generator.uniform(1.1, 1.4), generator.random(2)
    images = sample_subset(case, generator) if pattern.startswith("some") else case.images
    for image in images:
        camera = image.camera.crop_raster(
            zoom, offset if pattern == "equal" else generator.random(2)
        )
        if pattern.endswith("not resized"):
            camera = camera.resize_raster(round(camera.width / zoom), round(camera.height / zoom))
            camera = replace(camera, fx=image.camera.fx, fy=image.camera.fy)
        image.camera = camera
    return f"crop {pattern} {zoom:.2f}x on {len(images)}"


def blur_images(case: Case, generator: Generator) -> str:
    is_all = generator.random() < 0.4
    images = case.images if is_all else sample_subset(case, generator)
    max_strength = generator.uniform(0.4, 0.7 if is_all else 1)
    is_motion = generator.random() < 0.5
    max_size_px = max_strength * (10 if is_motion else 2.5)
    for image in images:
        size_px, angle_rad = max_size_px * generator.uniform(0.5, 1), generator.uniform(0, np.pi)
        if is_motion:
            image.motion_blur_px = (size_px * np.cos(angle_rad), size_px * np.sin(angle_rad))
        else:
            image.defocus_sigma_px = size_px
    return f"{'motion' if is_motion else 'defocus'} blur {max_size_px:.1f} px on {len(images)}"


def change_exposure(case: Case, generator: Generator) -> str:
    """Varies the exposure and the white balance; darker images are noisier."""
    max_stops = generator.uniform(1, 2.5)
    for image in case.images:
        stops = generator.uniform(-max_stops, 0.7 * max_stops)
        image.linear_gains = 2 ** (stops + generator.normal(0, 0.12, 3))
        image.noise_stddev = 1 + max(0, -stops)
    return f"exposure {max_stops:.1f} stops"


def get_median_distance(case: Case, image: CaseImage) -> float:
    observations = case.base.observations
    points: Array = observations.points[observations.view_indices == image.view_index]
    return float(np.median(np.linalg.norm(points - case.get_view(image).centre, axis=1)))


def repeat_texture(case: Case, generator: Generator) -> str:
    """Adds identical posters, each in front of a different part of the sequence."""
    count, width_fraction = generator.integers(2, 5), generator.uniform(0.2, 0.35)
    indices = ((np.arange(count) + generator.random()) * len(case.images) / count).astype(int)
    images = [case.images[index] for index in indices]
    distances = [0.85 * get_median_distance(case, image) for image in images]
    camera = images[0].camera
    side_length = np.median(distances) * width_fraction * min(camera.width / camera.fx, 1.5)
    for image, distance in zip(images, distances, strict=True):
        view, camera = case.get_view(image), image.camera
        pixels = generator.uniform(0.15, 0.85, (20, 2)) * (camera.width, camera.height)
        centers = view.centre + distance * camera.compute_bearings(pixels) @ view.R
        # Selects the first candidate that intersects no poster, or else the most distant one.
        gaps = [np.linalg.norm(centers - poster.center, axis=1) for poster in case.posters]
        best_index = np.min([np.full(len(centers), 1.4 * side_length), *gaps], 0).argmax()
        case.posters.append(Poster(centers[best_index], side_length * view.R))
    return f"repeated texture {count} x {width_fraction:.0%} of the width"


def corrupt_exif(case: Case, generator: Generator) -> str:
    is_all = generator.random() < 0.65
    images = case.images if is_all else sample_subset(case, generator)
    is_missing = generator.random() < 0.4
    factor = generator.uniform(1.2, 2) ** generator.choice([-1, 1])
    for image in images:
        focal_length = image.tagged_focal_length
        image.tagged_focal_length = None if is_missing else focal_length and factor * focal_length
    return ("missing EXIF" if is_missing else f"false focal {factor:.2f}x") + f" on {len(images)}"


Perturbation = Callable[[Case, Generator], str]
# In the order of application.
PERTURBATIONS: list[Perturbation] = [
    reduce_frame_rate,
    drop_images,
    change_lens,
    zoom_images,
    crop_images,
    blur_images,
    change_exposure,
    repeat_texture,
    corrupt_exif,
]
