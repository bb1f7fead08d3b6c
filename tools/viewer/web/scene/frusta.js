// The cameras as wireframe pyramids.
import { listSegments } from "../overlay/shapes.js";
import * as THREE from "./three.js";
import { toVector } from "./vectors.js";

// A fisheye or spherical camera is drawn with this field of view.
const MAX_HALF_TANGENT = 1.5;

// Returns the corners of a camera's pyramid, whose edges have the length `edgeLength`.
export function computeFrustumCorners({ center, axes, size_px: sizePx, focal_length_px: focalLengthPx }, edgeLength) {
  const [halfWidth, halfHeight] = sizePx.map((size) => Math.min(MAX_HALF_TANGENT, size / 2 / focalLengthPx));
  const [right, down, forward] = axes.map(toVector);
  return [
    [-1, -1],
    [1, -1],
    [1, 1],
    [-1, 1],
  ].map(([x, y]) =>
    forward
      .clone()
      .addScaledVector(right, x * halfWidth)
      .addScaledVector(down, y * halfHeight)
      .setLength(edgeLength)
      .add(toVector(center))
      .toArray(),
  );
}

export function listFrustumEdges(camera, edgeLength) {
  const corners = computeFrustumCorners(camera, edgeLength);
  return [...corners.map((corner) => [camera.center, corner]), ...listSegments(corners, true)];
}

export function createFrustumLines(cameras, edgeLength) {
  const positions = cameras.flatMap((camera) => listFrustumEdges(camera, edgeLength)).flat(2);
  const geometry = new THREE.BufferGeometry().setAttribute("position", new THREE.Float32BufferAttribute(positions, 3));
  return new THREE.Group().add(new THREE.LineSegments(geometry, new THREE.LineBasicMaterial({ color: 0xff8a3d })));
}
