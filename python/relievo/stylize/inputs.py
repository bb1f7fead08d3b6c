"""Reads a reconstruction and the style image, without writing anything."""

import os
from dataclasses import dataclass
from pathlib import Path

from torch import Tensor

import relievo
from relievo.errors import ProcessingError
from relievo.progress import logger
from relievo.stylize import rasters

RUN_RECORD_NAME = ".relievo-run"
RUN_RECORD_VERSION_BYTES = 4
MASK_EXTENSIONS = (".png", ".jpg", ".jpeg", ".tif", ".tiff")


@dataclass(frozen=True)
class SourceDirectories:
    reconstruction: Path
    images: Path
    masks: Path | None

    def find_mask(self, image_name: str) -> Path | None:
        """Follows the naming rules of `reconstruct --masks`."""
        if self.masks is None:
            return None
        stem = os.path.splitext(image_name)[0]
        mask_stems = [image_name, f"{stem}_mask", f"{stem}.mask"]
        if not self.masks.samefile(self.images):
            mask_stems.append(stem)
        paths = (
            self.masks / (mask_stem + spelling)
            for mask_stem in mask_stems
            for extension in MASK_EXTENSIONS
            for spelling in (extension, extension.upper())
        )
        return next((path for path in paths if path.is_file()), None)


def _read_recorded_directories(directory: Path) -> tuple[Path | None, Path | None]:
    """Returns the image and mask directories, with which every version of the record starts."""
    path = directory / RUN_RECORD_NAME
    if not path.exists():
        return None, None
    strings = path.read_bytes()[RUN_RECORD_VERSION_BYTES:].split(b"\0")
    if len(strings) < 3:
        raise ProcessingError(f"{path} is truncated")
    images, masks = (Path(os.fsdecode(text)) if text else None for text in strings[:2])
    return images, masks


def find_source_directories(
    directory: Path, image_directory: Path | None, mask_directory: Path | None
) -> SourceDirectories:
    """`image_directory` and `mask_directory` override those that `directory` records."""
    if not (directory / "sparse/0").is_dir():
        raise ProcessingError(f"{directory} has no sparse/0; it must be an output of reconstruct")
    recorded_images, recorded_masks = _read_recorded_directories(directory)
    images = image_directory or recorded_images
    if image_directory is None and images and images.name == "frames" and not images.is_dir():
        images = directory / "frames"  # A video's keyframes move with the reconstruction.
    is_shared = recorded_masks is not None and recorded_masks == recorded_images
    masks = mask_directory or (images if is_shared else recorded_masks)
    if images is None or not images.is_dir():
        raise ProcessingError(
            f"cannot find the images of {directory}{f' in {images}' if images else ''}; "
            "specify their directory with --photos"
        )
    if masks is not None and not masks.is_dir():
        raise ProcessingError(
            f"cannot find the masks of {directory} in {masks}; specify their directory with --masks"
        )
    return SourceDirectories(directory, images, masks)


def read_registered_images(
    directories: SourceDirectories, model: relievo.Model
) -> list[relievo.Image]:
    """Returns the images of `model`, in its order."""
    all_images = relievo.read_images(directories.images, masks=directories.masks)
    image_by_name = {image.name: image for image in all_images}
    images = []
    for registered in model.images:
        path, camera = directories.images / registered.name, registered.camera
        image = image_by_name.get(registered.name)
        if image is None:
            raise ProcessingError(
                f"the registered image {path} is missing or unreadable; restore it, or specify "
                "another directory with --photos"
            )
        if (image.width, image.height) != (camera.width, camera.height):
            raise ProcessingError(
                f"{path} is {image.width}x{image.height} pixels, but its camera is "
                f"{camera.width}x{camera.height}"
            )
        images.append(image)
    if skipped_count := len(all_images) - len(images):
        logger.warning("skipping %d of %d images: not in sparse/0", skipped_count, len(all_images))
    return images


def read_style(path: Path, long_side_px: int) -> Tensor:
    """Returns the (3, height, width) style image."""
    pixels = relievo.read_image(path)
    style = rasters.convert_to_tensor(
        rasters.resize_pixels(pixels, long_side_px / max(pixels.shape[:2]))
    )
    # Single-pixel grain cannot be consistent between views, and would dominate the strokes.
    return style.lerp(rasters.blur_image(style, 3), 0.7)
