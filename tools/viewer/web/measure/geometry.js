// Lengths and areas of measurements. Points are arrays, and an unknown height is NaN, as is whatever depends on it.
import { listSegments } from "../overlay/shapes.js";
import { Vector3 } from "../scene/three.js";
import { toVector } from "../scene/vectors.js";

const computeSum = (values) => values.reduce((sum, value) => sum + value, 0);

// `up` is a coordinate axis.
const dropHeights = (points, up) => points.map((point) => point.map((value, axis) => (up[axis] === 0 ? value : 0)));

export function computeLength(points, isClosed = false) {
  return computeSum(listSegments(points, isClosed).map(([start, end]) => toVector(start).distanceTo(toVector(end))));
}

export const computeHorizontalLength = (points, up, isClosed = false) =>
  computeLength(dropHeights(points, up), isClosed);

// From the first point to the last.
export const computeHeightDifference = (points, up) =>
  toVector(points.at(-1)).sub(toVector(points[0])).dot(toVector(up));

export const computeCentroid = (points) =>
  points[0].map((_, axis) => computeSum(points.map((point) => point[axis])) / points.length);

// Its direction is the normal of the polygon's mean plane, and its length is the area in that plane.
function computeVectorArea(points) {
  const origin = toVector(points[0]);
  return listSegments(points, true)
    .reduce((sum, [start, end]) => sum.add(toVector(start).sub(origin).cross(toVector(end).sub(origin))), new Vector3())
    .divideScalar(2);
}

export const computePlanarArea = (points) => computeVectorArea(points).length();

export const computeHorizontalArea = (points, up) => computePlanarArea(dropHeights(points, up));

// Returns whether two edges cross, as seen along the polygon's normal. Its area is then meaningless.
export function isSelfIntersecting(points) {
  const vectors = points.map((point) => toVector(point.map((value) => value || 0)));
  // The vector area of a symmetric bow tie is zero, so the normal is that of the largest triangle of a fan.
  const normal = listSegments(vectors, false)
    .map(([a, b]) => a.clone().sub(vectors[0]).cross(b.clone().sub(vectors[0])))
    .reduce((best, candidate) => (candidate.lengthSq() > best.lengthSq() ? candidate : best));
  const getSide = ([start, end], point) => end.clone().sub(start).cross(point.clone().sub(start)).dot(normal);
  const separates = (edge, [start, end]) => getSide(edge, start) * getSide(edge, end) < 0;
  const edges = listSegments(vectors, true);
  return edges.some((edge, index) =>
    edges
      .slice(index + 2, index === 0 ? -1 : undefined)
      .some((other) => separates(edge, other) && separates(other, edge)),
  );
}
