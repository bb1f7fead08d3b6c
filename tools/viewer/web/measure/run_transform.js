// Carries positions from one run to another. A rerun may rotate, scale or georeference a model that has no CRS, but the
// surface keeps its relation to the cameras.
import { Matrix4 } from "../scene/three.js";
import { toVector } from "../scene/vectors.js";

const computeCameraDistance = (a, b) => toVector(a.center).distanceTo(toVector(b.center));

// Returns what is saved with the positions. Coordinates in a CRS need no cameras.
export function describeRun(cameras, frame) {
  const [first] = cameras;
  const farthest = cameras.reduce((best, camera) =>
    computeCameraDistance(first, camera) > computeCameraDistance(first, best) ? camera : best,
  );
  return {
    cameras_digest: frame.camerasDigest,
    ...(!frame.isGeoreferenced && {
      cameras: [first, farthest].map(({ name, center, axes }) => ({ name, center: frame.toOutput(center), axes })),
    }),
  };
}

// Returns the function from the output coordinates of `run` to the local frame of `cameras`.
export function createRunTransform(run, cameras) {
  const pairs = [run.cameras, run.cameras.map(({ name }) => cameras.find((camera) => camera.name === name))];
  if (pairs[1].includes(undefined)) throw new Error("The measurements were drawn on a model with other images.");
  const [earlierFromCamera, localFromCamera] = pairs.map(([first, second]) =>
    new Matrix4()
      .makeBasis(...first.axes.map((axis) => toVector(axis).multiplyScalar(computeCameraDistance(first, second))))
      .setPosition(toVector(first.center)),
  );
  const localFromEarlier = localFromCamera.multiply(new Matrix4().getInverse(earlierFromCamera));
  return (position) => toVector(position).applyMatrix4(localFromEarlier).toArray();
}
