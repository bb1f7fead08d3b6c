"""Random materials and lights, including the reflections and plain surfaces that mislead stereo."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from relievo.training.rendering.layout import Instance, sample_log_uniform
from relievo.training.rendering.textures import TextureSet


class Surfaces(NamedTuple):
    """The visible surface of each of P pixels."""

    positions: Tensor  # [P, 3]
    rays: Tensor  # [P, 3] unit vectors from the camera.
    normals: Tensor  # [P, 3] unit vectors, of either sign.
    coordinates: Tensor  # [P, 2] in texels.
    footprints: Tensor  # [P] texels per pixel.
    materials: Tensor  # [P, N] rows from `sample_material`.


def sample_material(
    random: np.random.Generator, instance: Instance, textures: TextureSet, plain_fraction: float
) -> list[float]:
    """Returns the parameters in the order in which `shade` unpacks them."""
    is_plain = random.random() < (0.7 if instance.is_glossy else plain_fraction)
    contrast = sample_log_uniform(random, *((0.02, 0.25) if is_plain else (0.4, 2)))
    color = random.uniform(0.12, 0.9) * np.exp(random.normal(0, random.uniform(0, 0.3), 3))
    return [
        int(random.integers(textures.count)),
        contrast,
        textures.image_count + int(random.integers(2 * textures.noise_count)),
        sample_log_uniform(random, *((0.02, 0.2) if is_plain else (0.04, 0.8))),
        sample_log_uniform(random, 0.3, 2.5),
        random.uniform(0.15, 0.8) if instance.is_glossy else 0,
        instance.distance * sample_log_uniform(random, 0.1, 10),
        instance.distance,
        float(random.random() < 0.25),
        random.uniform(0, 0.8) ** 3 + 0.3 * instance.is_glossy,
        sample_log_uniform(random, 8, 400),
        *color,
    ]


def sample_lighting(random: np.random.Generator, textures: TextureSet) -> list[float]:
    direction = random.normal([0, -0.4, 1], 0.6)
    return [
        *direction / np.linalg.norm(direction),
        random.uniform(0.15, 0.9),
        int(random.integers(textures.count)),
        sample_log_uniform(random, 2, 40),
        sample_log_uniform(random, 3, 80) * (random.random() < 0.6),
    ]


def shade(
    surfaces: Surfaces, lighting: list[float], textures: TextureSet, focal_length: float
) -> Tensor:
    """Returns [P, 3] gamma-encoded colors, of which 1 is white."""
    positions, rays, normals, coordinates, footprints, materials = surfaces
    texture, contrast, detail_texture, detail_contrast, detail_scale = materials.split(1, 1)[:5]
    reflectivity, layer_distance, distance, is_transparent = materials.split(1, 1)[5:9]
    specularity, shininess, color = materials[:, 9:10], materials[:, 10:11], materials[:, 11:]
    light = positions.new_tensor(lighting[:3])
    ambient, scene_texture, shadow_scale, shadow_sharpness = lighting[3:]
    scene_textures = torch.full_like(footprints, scene_texture).long()

    base = textures.sample(texture[:, 0].long(), coordinates, footprints)
    detail = textures.sample(
        detail_texture[:, 0].long(), coordinates * detail_scale, footprints * detail_scale[:, 0]
    )
    albedo = (color + contrast * base + detail_contrast * detail).clamp(0.03, 1)

    cosine = (normals * rays).sum(1, keepdim=True)
    normals = -normals * cosine.sign()
    mirrored = rays + 2 * cosine.abs() * normals
    # A texture projected along the light stands for cast shadows.
    shadow_coordinates = shadow_scale * (positions[:, :2] - positions[:, 2:] * light[:2])
    shadow = textures.sample(scene_textures, shadow_coordinates, torch.ones_like(footprints))
    sunlight = (shadow_sharpness * shadow[:, :1] + 1.5).sigmoid()
    diffuse = (normals * light).sum(1, keepdim=True).relu() * sunlight
    irradiance = ambient * (0.8 + 0.2 * normals[:, 2:]) + 1.6 * (1 - ambient) * diffuse
    highlight = specularity * (mirrored * light).sum(1, keepdim=True).relu() ** shininess

    # What a surface reflects or transmits has the parallax of a point `layer_distance` behind it.
    layer_points = positions + layer_distance * torch.lerp(mirrored, rays, is_transparent)
    x, y, z = (layer_points * (0.25 * focal_length) / (distance + layer_distance)).unbind(1)
    layer = textures.sample(
        (scene_textures + texture[:, 0].long()) % textures.image_count,
        torch.stack([x + 0.3 * y, z + 0.3 * y], 1),
        torch.ones_like(footprints),
    )
    fresnel = (reflectivity * (0.7 + (1 - cosine.abs()) ** 3)).clamp(max=0.9)
    diffuse_color = albedo * irradiance.sqrt()
    return torch.lerp(diffuse_color, functional.relu(0.45 + 2 * layer), fresnel) + highlight
