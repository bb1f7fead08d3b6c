"""Style transfer from a reconstruction's directory to another directory."""

import functools
import math
from collections import Counter

import torch
from tqdm.auto import tqdm

import relievo
from relievo._validation import PathLike, check_optional_path, check_path
from relievo.errors import ProcessingError
from relievo.progress import logger
from relievo.stylize import image_files
from relievo.stylize.destination import check_destination, open_staging_directory
from relievo.stylize.geometry import compute_geometry, load_mesh
from relievo.stylize.inference import stylize_pixels
from relievo.stylize.inputs import find_source_directories, read_registered_images, read_style
from relievo.stylize.options import StyleOptions
from relievo.stylize.training import train_network
from relievo.stylize.vgg import load_vgg
from relievo.stylize.warp import create_depth_view


def _select_device(name: str) -> torch.device:
    if name != "cpu" and torch.cuda.is_available():
        return torch.device("cuda")
    if name == "cuda":
        raise ProcessingError(f"device is cuda, but PyTorch {torch.__version__} finds no GPU")
    return torch.device("cpu")


def stylize_reconstruction(
    reconstruction_directory: PathLike,
    style_path: PathLike,
    output_directory: PathLike,
    options: StyleOptions | None = None,
    *,
    image_directory: PathLike | None = None,
    mask_directory: PathLike | None = None,
    vgg_directory: PathLike | None = None,
    progress: bool = False,
) -> None:
    """Writes images/, sparse/0, model.glb and any masks/ to the new or empty `output_directory`."""
    options = options or StyleOptions()
    destination = check_path("output_directory", output_directory)
    sources = find_source_directories(
        check_path("reconstruction_directory", reconstruction_directory),
        check_optional_path("image_directory", image_directory),
        check_optional_path("mask_directory", mask_directory),
    )
    check_destination(destination, sources)
    device = _select_device(options.device)
    if options.threads:
        torch.set_num_threads(options.threads)
    style = read_style(check_path("style_path", style_path), options.style_size).to(device)
    model = relievo.read_model(sources.reconstruction / "sparse/0")
    images = read_registered_images(sources, model)
    vgg = load_vgg(check_optional_path("vgg_directory", vgg_directory), device)

    with open_staging_directory(destination) as staging_directory:
        geometry = compute_geometry(images, model, options, progress)
        mesh = load_mesh(sources.reconstruction, geometry, progress)
        views = [
            create_depth_view(view, depth_map, options.size)
            for view, depth_map in zip(geometry.views, geometry.depth_maps, strict=True)
        ]
        logger.info("training for %d steps on the device %s", options.steps, device)
        network = train_network(views, style, vgg, options, progress)

        # An image is stylized at the pixel count of its views, of which a wide image has several.
        pixel_count_by_name = Counter[str]()
        for full_view, view in zip(geometry.views, views, strict=True):
            pixel_count_by_name[full_view.name] += view.depth.numel()
        logger.info("stylizing %d images", len(images))
        pairs = list(zip(images, model.images, strict=True))
        for image, registered in tqdm(pairs, "stylizing", leave=False, disable=not progress):
            scale = math.sqrt(pixel_count_by_name[registered.name] / image.width / image.height)
            stylize = functools.partial(
                stylize_pixels,
                network,
                scale=min(1, scale),
                is_panorama=registered.camera.model == "EQUIRECTANGULAR",
            )
            image_files.write_stylized_image(image, registered, stylize, sources, staging_directory)
        image_files.write_sparse_model(model, staging_directory / "sparse/0")

        logger.info("texturing the model")
        stylized_views = relievo.undistort(
            image_files.read_stylized_images(model, staging_directory),
            model,
            progress=progress,
            **geometry.view_options,
        )
        relievo.texture_mesh(
            stylized_views,
            geometry.depth_maps,
            mesh,
            progress=progress,
            threads=options.threads or None,
        ).write(staging_directory / "model.glb")
    logger.info("%s: %d images, sparse/0 and model.glb", destination, len(images))
