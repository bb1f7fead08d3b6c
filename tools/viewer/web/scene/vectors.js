// Converts between three.js's types and the arrays and options of the server.
import { Euler, Math as MathUtils, Quaternion, Vector3 } from "./three.js";

// That of `--rotate`: about the fixed x, y and z axes in turn.
const EULER_ORDER = "ZYX";

export const parseNumbers = (text) => text.split(",").map(Number);

export const toVector = (point) => new Vector3().fromArray(point);

export const getUnitVector = (axis) => new Vector3().setComponent(axis, 1);

export function anglesToQuaternion(anglesDeg) {
  return new Quaternion().setFromEuler(new Euler(...anglesDeg.map(MathUtils.degToRad), EULER_ORDER));
}

export function quaternionToAngles(quaternion) {
  return new Euler().setFromQuaternion(quaternion, EULER_ORDER).toVector3().toArray().map(MathUtils.radToDeg);
}
