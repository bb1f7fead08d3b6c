// The bounds of the scene, and the directions from which it is first shown.
import { computeQuantiles } from "../shell/statistics.js";
import { Box3, Vector3 } from "./three.js";
import { toVector } from "./vectors.js";

// Bounds `points`, except for `outlierFraction` of them at each end of each axis.
export function computeRobustBounds(points, outlierFraction) {
  const bounds = new Box3();
  for (const axis of ["x", "y", "z"])
    [bounds.min[axis], bounds.max[axis]] = computeQuantiles(
      points.map((point) => point[axis]),
      [outlierFraction, 1 - outlierFraction],
    );
  return bounds;
}

const computeMeanAxis = (cameras, axis) =>
  cameras.reduce((sum, { axes }) => sum.add(toVector(axes[axis])), new Vector3()).divideScalar(cameras.length);

// Without a known or chosen vertical, the cameras are assumed to be upright or to look down.
export function selectViewUp({ cameras, options }, frame) {
  if (frame.hasKnownUp || options.rotate) return toVector(frame.up);
  const up = computeMeanAxis(cameras, 1).addScaledVector(computeMeanAxis(cameras, 2), 0.5).negate();
  return up.length() > 1e-3 ? up.normalize() : toVector(frame.up);
}

// Returns vectors from the scene toward the viewer, by name.
export function listViewDirections(cameras, up) {
  const front = (Math.abs(up.y) < 0.9 ? new Vector3(0, -1, 0) : new Vector3(0, 0, 1)).projectOnPlane(up).normalize();
  const behindCameras = computeMeanAxis(cameras, 2).negate().projectOnPlane(up);
  const side = up.clone().cross(front);
  const hasDominantHeading = behindCameras.length() >= 0.2;
  return {
    Overview: hasDominantHeading
      ? behindCameras.normalize().addScaledVector(up, 0.4)
      : front.clone().addScaledVector(side, 0.4).add(up),
    // The slight tilt defines the heading.
    Top: up.clone().addScaledVector(front, 1e-4),
    Front: front,
    Side: side,
  };
}
