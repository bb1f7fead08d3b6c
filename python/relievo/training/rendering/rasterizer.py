"""A z-buffer. Edge functions in homogeneous coordinates make near-plane clipping unnecessary."""

from typing import NamedTuple

import torch
from torch import Tensor


class Fragments(NamedTuple):
    triangle_indices: Tensor  # [H, W]; 0 where no triangle is visible.
    inverse_depth: Tensor  # [H, W]; 0 where no triangle is visible.
    # [T, 3, 3]. Row i times (x, y, 1) is the barycentric coordinate of corner i over the depth.
    edge_functions: Tensor


def expand_ranges(first: Tensor, last: Tensor) -> tuple[Tensor, Tensor]:
    """Returns the range's index and the value, for each integer of the closed ranges."""
    counts = (last - first + 1).clamp(min=0)
    indices = torch.repeat_interleave(counts)
    offsets = first - (counts.cumsum(0) - counts)
    return indices, torch.arange(len(indices), device=first.device) + offsets[indices]


def rasterize(triangles: Tensor, width: int, height: int) -> Fragments:
    """`triangles` [T, 3, 3] has corners (x * z, y * z, z), with pixel centers at integer x, y."""
    corners = triangles.double()
    edges = torch.linalg.cross(corners.roll(-1, 1), corners.roll(-2, 1))
    determinants = (edges[:, 0] * corners[:, 0]).sum(1)
    edges = (edges / determinants.view(-1, 1, 1)).nan_to_num(0, 0, 0)

    x, y, z = corners.unbind(2)
    is_visible = (determinants.abs() > 1e-12) & (z > 0).any(1)
    is_visible &= (x >= 0).any(1) & (x <= z * width).any(1)
    crosses_camera_plane = (z <= 0).any(1)
    top = (y / z).amin(1).masked_fill(crosses_camera_plane, 0).clamp(0, height).ceil()
    bottom = (y / z).amax(1).masked_fill(crosses_camera_plane, height).clamp(-1, height - 1).floor()
    span_triangles, span_y = expand_ranges(top.long(), bottom.masked_fill(~is_visible, -1).long())

    span_edges = edges[span_triangles]
    slopes = span_edges[..., 0].masked_fill(span_edges[..., 0] == 0, 1e-30)
    intercepts = span_edges[..., 1] * span_y.unsqueeze(1) + span_edges[..., 2]
    roots = -intercepts / slopes
    left = roots.masked_fill(slopes < 0, 0).amax(1).clamp(0, width).ceil()
    right = roots.masked_fill(slopes > 0, width).amin(1).clamp(-1, width - 1).floor()
    spans, pixel_x = expand_ranges(left.long(), right.long())

    inverse_depths = (slopes.sum(1)[spans] * pixel_x + intercepts.sum(1)[spans]).float()
    # Positive floats are ordered like their bits, so one maximum selects the nearest triangle.
    keys = inverse_depths.view(torch.int32).long() << 32 | span_triangles[spans]
    buffer = keys.new_zeros(height * width)
    buffer.scatter_reduce_(0, (span_y * width)[spans] + pixel_x, keys, "amax")
    buffer = buffer.view(height, width)
    return Fragments(buffer & 0xFFFFFFFF, (buffer >> 32).int().view(torch.float32), edges)
