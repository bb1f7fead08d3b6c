// Finds the point of the drawn geometry at a pixel.
import { Matrix4, Vector3 } from "./three.js";

const SEARCH_RADIUS_PX = 6;
// Points up to this many search radii behind the nearest one belong to its surface.
const SURFACE_THICKNESS_RADII = 4;

function listPointsNearRay({ geometry, matrixWorld }, worldRay, maxTangent) {
  const { origin, direction } = worldRay.clone().applyMatrix4(new Matrix4().getInverse(matrixWorld));
  if (!geometry.boundingSphere) geometry.computeBoundingSphere();
  const { center, radius } = geometry.boundingSphere;
  const offset = center.clone().sub(origin);
  const margin = radius + maxTangent * (offset.length() + radius);
  if (offset.cross(direction).length() > margin) return [];

  const { position } = geometry.attributes;
  const candidates = [];
  for (let index = 0; index < position.count; ++index) {
    const x = position.getX(index) - origin.x;
    const y = position.getY(index) - origin.y;
    const z = position.getZ(index) - origin.z;
    const depth = x * direction.x + y * direction.y + z * direction.z;
    const squaredTangent = (x * x + y * y + z * z) / (depth * depth) - 1;
    if (depth > 0 && squaredTangent < maxTangent * maxTangent)
      candidates.push({ depth, squaredTangent, point: new Vector3(x, y, z).add(origin).applyMatrix4(matrixWorld) });
  }
  return candidates;
}

// Returns a Vector3, or null.
export function pickSurface(root, raycaster, focalLengthPx) {
  const meshes = [];
  const clouds = [];
  root.traverseVisible((object) => {
    if (object.isMesh) meshes.push(object);
    if (object.isPoints) clouds.push(object);
  });
  if (meshes.length > 0) return raycaster.intersectObjects(meshes)[0]?.point ?? null;

  const maxTangent = SEARCH_RADIUS_PX / focalLengthPx;
  const candidates = clouds.flatMap((cloud) => listPointsNearRay(cloud, raycaster.ray, maxTangent));
  const minDepth = candidates.reduce((min, { depth }) => Math.min(min, depth), Infinity);
  return (
    candidates
      .filter(({ depth }) => depth <= minDepth * (1 + SURFACE_THICKNESS_RADII * maxTangent))
      .sort((a, b) => a.squaredTangent - b.squaredTangent)[0]?.point ?? null
  );
}
