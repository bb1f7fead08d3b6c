"""Writes stylized images, with the metadata, masks and sparse model that make them usable."""

import os
import re
import shutil
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import PIL.ExifTags
import PIL.Image

import relievo
from relievo.stylize.inputs import SourceDirectories
from relievo.stylize.rasters import Pixels

WRITABLE_EXTENSIONS = (".jpg", ".jpeg", ".png", ".tif", ".tiff")
MIRRORED_ORIENTATIONS = (2, 4, 5, 7)
JPEG_QUALITY = 95


def get_output_name(name: str) -> str:
    """RAW and HEIC images become JPEG files."""
    return name if name.lower().endswith(WRITABLE_EXTENSIONS) else f"{name}.jpg"


def _read_metadata(path: Path) -> tuple[dict[str, Any], bool, PIL.Image.Image | None]:
    """Returns the tags to save, whether they mirror the image, and its alpha channel."""
    if get_output_name(path.name) != path.name:
        return {}, False, None
    with ExitStack() as stack:
        # `relievo.read_images` has applied its own, higher limit.
        stack.callback(setattr, PIL.Image, "MAX_IMAGE_PIXELS", PIL.Image.MAX_IMAGE_PIXELS)
        PIL.Image.MAX_IMAGE_PIXELS = None
        try:
            original = stack.enter_context(PIL.Image.open(path))
        except PIL.UnidentifiedImageError:  # Pillow lacks some of TIFF's sample formats.
            return {}, False, None
        exif = original.getexif()
        orientation = exif.get(PIL.ExifTags.Base.Orientation, 1)
        tags = {}
        if original.format != "TIFF":  # A TIFF file's tags include its sample layout.
            tags = {"exif": exif.tobytes(), "xmp": original.info.get("xmp")}
        alpha = None
        # Pillow applies a TIFF file's orientation when it decodes it.
        if original.has_transparency_data and (tags or orientation == 1):
            alpha = original.convert("RGBA").getchannel("A")
        return tags, orientation in MIRRORED_ORIENTATIONS, alpha


def write_stylized_image(
    image: relievo.Image,
    registered: relievo.RegisteredImage,
    stylize: Callable[[Pixels], Pixels],
    sources: SourceDirectories,
    output_directory: Path,
) -> None:
    """Writes `image` on its stored raster to images/, and copies its mask to masks/."""
    source_path = sources.images / registered.name
    tags, has_mirrored_tag, alpha = _read_metadata(source_path)
    # `read_pixels` has the set's common tone mapping, but flips an image with a mirrored tag.
    pixels = relievo.read_image(source_path) if has_mirrored_tag else image.read_pixels()
    step = -1 if registered.camera.parameters[0] < 0 else 1  # Training saw it unmirrored.
    result = PIL.Image.fromarray(stylize(np.ascontiguousarray(pixels[:, ::step]))[:, ::step])
    name = get_output_name(registered.name)
    if alpha is not None and not name.lower().endswith((".jpg", ".jpeg")):
        result.putalpha(alpha)
    path = output_directory / "images" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    if name.lower().endswith((".jpg", ".jpeg")):
        tags |= {"quality": JPEG_QUALITY, "subsampling": 0}
    result.save(path, **tags)
    if mask_path := sources.find_mask(registered.name):
        path = output_directory / "masks" / (name + mask_path.suffix)
        path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(mask_path, path)


def write_sparse_model(model: relievo.Model, directory: Path) -> None:
    """Writes `model` with the output names of its images."""
    model.write(directory)
    names = [image.name for image in model.images if get_output_name(image.name) != image.name]
    if not names:
        return
    # The binary files terminate a name with a null character, and the text files with a newline.
    alternatives = b"|".join(re.escape(os.fsencode(name)) for name in names)
    pattern = re.compile(b"(?:" + alternatives + rb")(?=[\0\n])")
    for path in (directory / "images.bin", *directory.glob("*.txt")):
        path.write_bytes(pattern.sub(rb"\g<0>.jpg", path.read_bytes()))


def read_stylized_images(model: relievo.Model, output_directory: Path) -> list[relievo.Image]:
    """Returns the written images under their names in `model`, which has the recorded up axis."""
    mask_directory = output_directory / "masks"
    directories = SourceDirectories(
        output_directory,
        output_directory / "images",
        mask_directory if mask_directory.exists() else None,
    )
    written_images = relievo.read_images(directories.images, masks=directories.masks)
    image_by_name = {image.name: image for image in written_images}
    images = []
    for registered in model.images:
        name = get_output_name(registered.name)
        image = image_by_name[name]
        if name != registered.name:  # Only an image in memory can have another name than its file.
            mask = None
            if mask_path := directories.find_mask(name):
                levels = relievo.read_image(mask_path).max(axis=-1)
                mask = levels > levels.max() / 8
            image = relievo.Image(image.read_pixels(), name=registered.name, mask=mask)
        images.append(image)
    return images
