// The crop box, and its conversion from and to `--roi`, `--roi-rotation` and `--rotate`.
//
// The box stays in the local frame of the current results. Turning it about any axis changes `--rotate`, so that the
// next run's model has the axes of the box.
import { Math as MathUtils, Matrix4, Quaternion, Sphere, Vector3 } from "../scene/three.js";
import { anglesToQuaternion, getUnitVector, parseNumbers, quaternionToAngles, toVector } from "../scene/vectors.js";
import { computeRobustBounds } from "../scene/viewpoints.js";

const OUTLIER_FRACTION = 0.002;
const MARGIN_FRACTION = 0.02;

const roundTo = (value, decimalCount) => Number(value.toFixed(decimalCount));

export class CropBox {
  center = new Vector3();
  size = new Vector3(1, 1, 1);

  // `options` are those of the current results, and `points` are a sample of their surface.
  constructor(frame, options, points) {
    this.frame = frame;
    this.options = options;
    this.points = points;
    this.sceneBounds = computeRobustBounds(points, OUTLIER_FRACTION);
    this.canRotateModel = !frame.isGeoreferenced;
    this.upAxis = frame.up.findIndex(Boolean);
    this.modelRotationDeg = parseNumbers(options.rotate ?? "0,0,0");
    this.currentRotation = anglesToQuaternion(this.modelRotationDeg);
    this.boxRotationDeg = Number(options["roi-rotation"] ?? 0);
    if (options.roi?.includes(",")) this.#restoreCorners(parseNumbers(options.roi));
    else this.fitToPoints();
  }

  // `--roi` may omit the offset of the files.
  #restoreCorners(values) {
    const corners = [values.slice(0, 3), values.slice(3)];
    const computeSceneDistance = (candidate) => {
      this.setCorners(candidate);
      return this.sceneBounds.getCenter(new Vector3()).distanceTo(this.center);
    };
    const shiftedCorners = corners.map((corner) => corner.map((value, axis) => value + this.frame.offset[axis]));
    if (computeSceneDistance(shiftedCorners) <= computeSceneDistance(corners)) this.setCorners(shiftedCorners);
  }

  // Rotates the current output coordinates to those of the next run.
  get nextFromCurrent() {
    return anglesToQuaternion(this.modelRotationDeg).multiply(this.currentRotation.clone().conjugate());
  }

  // Rotates the axes of the box to the local frame.
  get orientation() {
    const heading = new Quaternion().setFromAxisAngle(toVector(this.frame.up), MathUtils.degToRad(this.boxRotationDeg));
    return this.nextFromCurrent.conjugate().multiply(heading);
  }

  // Maps the cube from -1 to 1 to the box.
  get localFromCube() {
    return new Matrix4().compose(this.center, this.orientation, this.size.clone().divideScalar(2));
  }

  get boundingSphere() {
    return new Sphere(this.center.clone(), this.size.length() / 2);
  }

  getAxis(axis) {
    return getUnitVector(axis).applyQuaternion(this.orientation);
  }

  // Returns the minimum and maximum corners in the next run's output coordinates, to 1/10,000 of the box's diagonal.
  getCorners() {
    const { metersPerUnit } = this.frame;
    const center = toVector(this.frame.toOutput(this.center.toArray())).applyQuaternion(this.nextFromCurrent).toArray();
    return [-0.5, 0.5].map((side) =>
      center.map((value, axis) => {
        const decimalCount = MathUtils.clamp(
          Math.ceil(4 - Math.log10(this.size.length() / metersPerUnit[axis])),
          2,
          15,
        );
        return roundTo(value + (side * this.size.getComponent(axis)) / metersPerUnit[axis], decimalCount);
      }),
    );
  }

  setCorners([min, max]) {
    const center = toVector(min).add(toVector(max)).divideScalar(2).applyQuaternion(this.nextFromCurrent.conjugate());
    this.center = toVector(this.frame.toLocal(center.toArray()));
    this.size = toVector(max).sub(toVector(min)).multiply(toVector(this.frame.metersPerUnit));
  }

  fitToPoints() {
    const { orientation } = this;
    const inverse = orientation.clone().conjugate();
    const bounds = computeRobustBounds(
      this.points.map((point) => point.clone().applyQuaternion(inverse)),
      OUTLIER_FRACTION,
    );
    bounds.expandByScalar(MARGIN_FRACTION * bounds.getSize(new Vector3()).length() || 1);
    bounds.getCenter(this.center).applyQuaternion(orientation);
    bounds.getSize(this.size);
  }

  // Moves the face on `side`, -1 or 1, of `axis` outward by `distance`.
  moveFace(axis, side, distance) {
    const oldSize = this.size.getComponent(axis);
    const newSize = Math.max(oldSize + distance, 1e-3 * this.size.length());
    this.size.setComponent(axis, newSize);
    this.center.addScaledVector(this.getAxis(axis), (side * (newSize - oldSize)) / 2);
  }

  // Applies `rotation`, in the local frame, to the box, by changing the rotation of the model.
  rotateWithModel(rotation) {
    const total = this.nextFromCurrent.multiply(rotation.clone().conjugate()).multiply(this.currentRotation);
    this.modelRotationDeg = quaternionToAngles(total).map((angleDeg) => roundTo(angleDeg, 2));
  }

  // Turns the box about its own `axis`, which must be the vertical unless `canRotateModel`.
  rotateAboutAxis(axis, angleRad) {
    if (this.canRotateModel)
      return this.rotateWithModel(new Quaternion().setFromAxisAngle(this.getAxis(axis), angleRad));
    const angleDeg = this.boxRotationDeg + MathUtils.radToDeg(angleRad);
    this.boxRotationDeg = roundTo(MathUtils.euclideanModulo(angleDeg + 180, 360) - 180, 2);
  }

  // Makes `normal` the vertical of the box and of the next model.
  alignUpWith(normal) {
    this.rotateWithModel(
      new Quaternion().setFromUnitVectors(toVector(this.frame.up).applyQuaternion(this.orientation), normal),
    );
  }

  // `reconstruct` first reads `--roi` without the offset. If the offset is small, only that reading is unambiguous.
  #formatRoi() {
    const { offset, metersPerUnit } = this.frame;
    const offsetLength = toVector(offset).multiply(toVector(metersPerUnit)).length();
    const isOffsetSmall =
      offsetLength < 10 * Math.max(this.size.length(), this.sceneBounds.getSize(new Vector3()).length());
    return this.getCorners()
      .flat()
      .map((value, index) => (isOffsetSmall ? roundTo(value - offset[index % 3], 12) : value))
      .join();
  }

  // Returns the changes for `rerun`.
  toOptions(shouldCrop) {
    const options = { "roi-rotation": shouldCrop && this.boxRotationDeg !== 0 ? String(this.boxRotationDeg) : null };
    if (shouldCrop || this.options.roi?.includes(",")) options.roi = shouldCrop ? this.#formatRoi() : null;
    if (!this.canRotateModel) return options;
    options.rotate = this.modelRotationDeg.some(Boolean) ? this.modelRotationDeg.join() : null;
    if (this.options.plane && options.rotate !== (this.options.rotate ?? null)) {
      const values = parseNumbers(this.options.plane);
      options.plane = [0, 3, 6]
        .flatMap((index) => toVector(values.slice(index)).applyQuaternion(this.nextFromCurrent).toArray())
        .map((value) => roundTo(value, 7))
        .join();
    }
    return options;
  }
}
