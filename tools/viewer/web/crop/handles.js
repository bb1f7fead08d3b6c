// Draws the crop box, with handles that resize, move and turn it.
import { createDot, createLabel, createSegments, listSegments } from "../overlay/shapes.js";
import { Plane, Vector3 } from "../scene/three.js";
import { getUnitVector } from "../scene/vectors.js";

const AXES = [0, 1, 2];
const HANDLE_RADIUS_PX = 7;
const ARC_HALF_ANGLE_RAD = 0.2;

function listCubeEdges() {
  const corners = [
    [-1, -1],
    [-1, 1],
    [1, -1],
    [1, 1],
  ];
  return AXES.flatMap((axis) => corners.map((corner) => [-1, 1].map((side) => corner.toSpliced(axis, 0, side))));
}

// Returns how far along a line the point nearest to `ray` lies, or null if they are almost parallel.
function computeNearestOffset(origin, direction, ray) {
  const normal = direction.clone().cross(ray.direction);
  if (normal.length() < 0.05) return null;
  return ray.origin.clone().sub(origin).cross(ray.direction).dot(normal) / normal.lengthSq();
}

// Calls `applyChange` with each change of `measure(ray)` during a drag. An undefined measure is null.
function createDragHandler(viewport, measure, applyChange) {
  return (event) => {
    let previous = measure(viewport.getRay(viewport.getPixel(event)));
    viewport.trackDrag(event, (pixel) => {
      const current = measure(viewport.getRay(pixel));
      if (current === null) return;
      if (previous !== null) applyChange(current, previous);
      previous = current;
    });
  };
}

function createFaceHandle(viewport, box, axis, side, onChange) {
  const position = getUnitVector(axis).multiplyScalar(side).applyMatrix4(box.localFromCube);
  const outward = box.getAxis(axis).multiplyScalar(side);
  const measure = (ray) => computeNearestOffset(position, outward, ray);
  return createDot(viewport, position.toArray(), {
    className: `axis-${axis} face-${side < 0 ? "min" : "max"}`,
    radiusPx: HANDLE_RADIUS_PX,
    title: "Move this face",
    onpointerdown: createDragHandler(viewport, measure, (current, previous) => {
      box.moveFace(axis, side, current - previous);
      onChange();
    }),
  });
}

// The handle is at a corner, since the center is hidden behind a face's handle in each axial view.
function createMoveHandle(viewport, box, onChange) {
  const position = new Vector3(-1, -1, -1).setComponent(box.upAxis, 1).applyMatrix4(box.localFromCube);
  const plane = new Plane().setFromNormalAndCoplanarPoint(box.getAxis(box.upAxis), position);
  return createDot(viewport, position.toArray(), {
    className: "move",
    radiusPx: HANDLE_RADIUS_PX,
    title: "Move the box horizontally",
    onpointerdown: createDragHandler(
      viewport,
      (ray) => ray.intersectPlane(plane, new Vector3()),
      (current, previous) => {
        box.center.add(current).sub(previous);
        onChange();
      },
    ),
  });
}

function createRotationHandle(viewport, box, axis, onChange) {
  const center = box.center.clone();
  const normal = box.getAxis(axis);
  const radius = new Vector3(1, 1, 1).setComponent(axis, 0).applyMatrix4(box.localFromCube).sub(center);
  const plane = new Plane().setFromNormalAndCoplanarPoint(normal, center);
  const arc = [-1, -0.5, 0, 0.5, 1].map((step) =>
    radius
      .clone()
      .applyAxisAngle(normal, step * ARC_HALF_ANGLE_RAD)
      .add(center)
      .toArray(),
  );
  const position = radius.clone().add(center);
  const tangent = normal.clone().cross(radius).normalize();
  // A plane that is seen almost edge-on does not locate the pointer, so the handle then follows its tangent.
  const isEdgeOn =
    Math.abs(plane.distanceToPoint(viewport.camera.position)) < 0.3 * position.distanceTo(viewport.camera.position);
  const measureAngle = (ray) => {
    if (isEdgeOn) {
      const offset = computeNearestOffset(position, tangent, ray);
      return offset === null ? null : offset / radius.length();
    }
    const offset = ray.intersectPlane(plane, new Vector3())?.sub(center);
    return offset ? Math.atan2(offset.dot(tangent), offset.dot(radius) / radius.length()) : null;
  };
  return [
    createSegments(viewport, listSegments(arc, false), `axis-${axis}`),
    createDot(viewport, arc[2], {
      className: `rotation axis-${axis}`,
      radiusPx: HANDLE_RADIUS_PX,
      title: "Turn the box",
      onpointerdown: createDragHandler(viewport, measureAngle, (current, previous) => {
        box.rotateAboutAxis(axis, current - previous);
        onChange();
      }),
    }),
  ];
}

export function paintCropBox(viewport, box, onChange) {
  const { localFromCube } = box;
  const toLocal = (point) => new Vector3().fromArray(point).applyMatrix4(localFromCube).toArray();
  return [
    createSegments(
      viewport,
      listCubeEdges().map((edge) => edge.map(toLocal)),
      "box",
    ),
    box.canRotateModel && createLabel(viewport, toLocal(box.frame.up), "Top"),
    ...(box.canRotateModel ? AXES : [box.upAxis]).flatMap((axis) =>
      createRotationHandle(viewport, box, axis, onChange),
    ),
    ...AXES.flatMap((axis) => [-1, 1].map((side) => createFaceHandle(viewport, box, axis, side, onChange))),
    createMoveHandle(viewport, box, onChange),
  ];
}
