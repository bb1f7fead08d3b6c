"""A random scene on a device, and its images."""

import dataclasses
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from relievo.training.rendering.assets import read_assets
from relievo.training.rendering.layout import PinholeView, sample_layout, sample_log_uniform
from relievo.training.rendering.rasterizer import Fragments, rasterize
from relievo.training.rendering.shading import Surfaces, sample_lighting, sample_material, shade
from relievo.training.rendering.shapes import generate_shapes
from relievo.training.rendering.textures import TextureSet


class Library:
    """The shapes and textures, on `device`."""

    def __init__(self, assets_path: Path, device: torch.device) -> None:
        assets = read_assets(assets_path)
        self.device = device
        self.textures = TextureSet(assets.textures, device)
        self.shapes = {
            kind: [torch.from_numpy(shape).float().to(device) for shape in shapes]
            for kind, shapes in generate_shapes(assets.meshes).items()
        }

    def upload(self, values: object) -> Tensor:
        return torch.from_numpy(np.array(values, np.float32)).to(self.device)


class Scene:
    def __init__(
        self, library: Library, random: np.random.Generator, width: int, height: int
    ) -> None:
        self.library = library
        self.view, instances = sample_layout(random, width, height)
        self.lighting = sample_lighting(random, library.textures)
        self.sky_color = random.uniform(0.6, 1.1) * random.uniform([0.6, 0.8, 1], 1)
        plain_fraction = random.uniform(0.05, 0.6)
        self.materials = library.upload(
            [sample_material(random, item, library.textures, plain_fraction) for item in instances]
        )
        variants = [library.shapes[instance.kind] for instance in instances]
        shapes = [items[random.integers(len(items))] for items in variants]
        self.instance_indices = torch.repeat_interleave(library.upload([*map(len, shapes)]).long())
        parameters = library.upload(
            [
                [
                    *item.rotation.ravel(),
                    *item.half_sizes,
                    *item.center,
                    self.view.focal_length / item.distance * sample_log_uniform(random, 0.25, 1.3),
                    *random.uniform(0, 512, 2),
                ]
                for item in instances
            ]
        )[self.instance_indices].unsqueeze(1)
        rotations, sizes, centers, texel_densities, offsets = parameters.split([9, 3, 3, 1, 2], 2)
        positions, normals = torch.cat(shapes).split(3, 2)
        positions, normals = positions * sizes, functional.normalize(normals / sizes, dim=2)

        def rotate(vectors: Tensor) -> Tensor:
            return (rotations.unflatten(2, (3, 3)) * vectors.unsqueeze(2)).sum(3)

        # Each triangle's texture is projected along the axis that is closest to its normal.
        axes = normals.sum(1, keepdim=True).abs().argmax(2, keepdim=True)
        texture_axes = torch.cat([axes + 1, axes + 2], 2).remainder(3).expand(-1, 3, -1)
        coordinates = positions.gather(2, texture_axes) * texel_densities + offsets
        self.positions = rotate(positions) + centers
        self.attributes = torch.cat([rotate(normals), coordinates], 2)

    def rasterize(self, view: PinholeView) -> Fragments:
        projection = view.get_projection()
        projection[:2] -= 0.5 * projection[2]
        offsets = self.positions.double() - self.positions.new_tensor(view.center).double()
        matrix = torch.from_numpy(projection.T).to(offsets.device)
        return rasterize(offsets @ matrix, view.width, view.height)

    def measure_inverse_depths(self, quantiles: list[float]) -> list[float]:
        """Returns `quantiles` over the pixels of `view`, including the sky."""
        view = self.view
        thumbnail = dataclasses.replace(
            view, width=view.width // 8, height=view.height // 8, focal_length=view.focal_length / 8
        )
        inverse_depth = self.rasterize(thumbnail).inverse_depth
        return inverse_depth.quantile(inverse_depth.new_tensor(quantiles)).tolist()

    def render(self, view: PinholeView) -> tuple[Tensor, Tensor]:
        """Returns a uint8 image [3, H, W], and the inverse depth [1, H, W], 0 for the sky."""
        # The samples are half a pixel apart, with one at the center of each pixel.
        fine_view = dataclasses.replace(
            view,
            width=2 * view.width + 1,
            height=2 * view.height + 1,
            focal_length=2 * view.focal_length,
        )
        fragments = self.rasterize(fine_view)
        surfaces = self.interpolate_surfaces(fine_view, fragments)
        colors = shade(surfaces, self.lighting, self.library.textures, view.focal_length)
        is_sky = fragments.inverse_depth.view(-1, 1) == 0
        colors = torch.where(is_sky, self.library.upload(self.sky_color), colors.nan_to_num())
        samples = colors.T.reshape(3, fine_view.height, fine_view.width).clamp(0, 1)
        image = functional.avg_pool2d(functional.avg_pool2d(samples.square(), 2, 1), 2).sqrt()
        return (255 * image).round().byte(), fragments.inverse_depth[None, 1::2, 1::2]

    def interpolate_surfaces(self, view: PinholeView, fragments: Fragments) -> Surfaces:
        triangles = fragments.triangle_indices.flatten()
        depths = 1 / fragments.inverse_depth.view(-1, 1).clamp(min=1e-4)
        indices = torch.arange(len(triangles), device=triangles.device).unsqueeze(1)
        x, y = indices % view.width, indices // view.width
        # Each attribute over the depth is affine in x and y. So is the inverse depth, in row 5.
        attributes = functional.pad(self.attributes, [0, 1], value=1).double().unsqueeze(3)
        planes = (attributes * fragments.edge_functions.unsqueeze(2)).sum(1).float()[triangles]
        values = (planes[:, :5, 0] * x + planes[:, :5, 1] * y + planes[:, :5, 2]) * depths
        gradients = planes[:, 3:5, :2] - values[:, 3:, None] * planes[:, 5:, :2]
        lengths = gradients.norm(dim=1) * depths
        directions = self.library.upload(np.linalg.inv(view.get_projection()).T)
        rays = directions[0] * (x + 0.5) + directions[1] * (y + 0.5) + directions[2]
        return Surfaces(
            positions=self.library.upload(view.center) + rays * depths,
            rays=functional.normalize(rays),
            normals=functional.normalize(values[:, :3]),
            coordinates=values[:, 3:],
            footprints=lengths.amax(1) ** 0.7 * lengths.amin(1) ** 0.3,
            materials=self.materials[self.instance_indices[triangles]],
        )
