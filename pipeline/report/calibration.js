// The report's section on the camera calibration.
"use strict";

// Returns [description, unit] for one of the `parameter_names`.
function describeCameraParameter(name) {
  if (/^f[xy]?$/.test(name)) return ["Focal length", "px"];
  if (/^c[xy]$/.test(name)) return ["Principal point", "px"];
  if (/^[wh]$/.test(name)) return ["Size of the full sphere", "px"];
  if (/^k\d?$/.test(name)) return ["Radial distortion", ""];
  if (/^p\d$/.test(name)) return ["Tangential distortion", ""];
  if (/^s[xy]\d$/.test(name)) return ["Thin-prism distortion", ""];
  return name === "omega" ? ["Field of view", "rad"] : ["Projection", ""];
}

// Returns the text of each parameter of `camera`. `missingStddevText` stands for an unknown standard deviation.
function formatCameraParameters(camera, missingStddevText) {
  const { stddevs } = camera;
  const stddevByName = stddevs && {
    f: stddevs.focal_length_px, fx: stddevs.focal_length_px, fy: stddevs.focal_length_y_px,
    cx: stddevs.principal_point_px[0], cy: stddevs.principal_point_px[1],
    k1: stddevs.radial[0], k2: stddevs.radial[1], k3: stddevs.radial[2],
    p1: stddevs.tangential[0], p2: stddevs.tangential[1], t: stddevs.readout_time_ms
  };
  const formatParameter = (name, value, [description, unit]) => {
    const decimalCount = unit ? 2 : 6;
    const stddev = stddevByName?.[name];
    const stddevText = stddev > 0 ? formatSignificant(stddev, 2).replaceAll(",", "") : stddevs ? "fixed" : missingStddevText;
    return { name, description, unit, value, valueText: formatFixed(value, decimalCount), stddevText };
  };
  const parameters = camera.parameter_names.map(
    (name, index) => formatParameter(name, camera.parameters[index], describeCameraParameter(name)));
  if (camera.readout_time_ms !== undefined) {
    parameters.push(formatParameter("t", camera.readout_time_ms, ["Rolling-shutter readout time", "ms"]));
  }
  return parameters;
}

const formatImageSize = (camera) => `${camera.width_px} × ${camera.height_px} px`;

function createCameraTable(camera, missingStddevText) {
  const details = [camera.make_and_model, formatImageSize(camera), `${camera.image_count} images`, `${camera.model} model`];
  return [
    createHeading(`Camera ${camera.id}: ${details.filter(Boolean).join(", ")}`),
    createTable(["Parameter", "Symbol", "Value", "Standard deviation", "Unit"],
                formatCameraParameters(camera, missingStddevText).map(
                  ({ description, name, valueText, stddevText, unit }) => [description, name, valueText, stddevText, unit]),
                [0, 1, 4])];
}

// One row per camera, for a calibration per image. The `cameras` have the same parameters. Those that are zero in
// all of them get no column, so that the table fits a page.
function createCameraListTable(cameras, missingStddevText) {
  const allParameters = cameras.map((camera) => formatCameraParameters(camera, missingStddevText));
  const isUsed = (_, index) => allParameters.some((row) => row[index].value !== 0);
  const parameters = allParameters[0].filter(isUsed);
  const table = createTable(
    ["Camera", "Images", ...parameters.map(({ name, unit }) => unit ? `${name} (${unit})` : name)],
    cameras.map((camera, index) => [
      camera.id, camera.image_count,
      ...allParameters[index].filter(isUsed).map(
        ({ valueText, stddevText }) => `${valueText}\n${/^\d/.test(stddevText) ? "±" : ""}${stddevText}`)]));
  table.classList.add("compact");
  const symbolKey = [...Map.groupBy(parameters, ({ description }) => description.toLowerCase())]
    .map(([description, group]) => `${group.map(({ name }) => name).join(", ")}: ${description}`);
  return [createHeading(`${cameras[0].model} model, ${formatImageSize(cameras[0])}`),
          createIntroduction(symbolKey.join("; ") + ". Any other parameters are zero."), table];
}

function renderCalibration({ cameras, poses }) {
  const MAX_CAMERA_TABLE_COUNT = 5;
  const missingStddevText = poses ? "unknown" : "given";
  const groups = Map.groupBy(cameras, (camera) => [camera.model, formatImageSize(camera), "readout_time_ms" in camera].join());
  appendSection(
    "Camera calibration",
    createIntroduction(
      "The models are COLMAP's. The principal point is measured from the top-left corner of the image, and the " +
      "distortion coefficients have no unit. " + (poses
        ? "Standard deviations come from the covariance of bundle adjustment; a fixed parameter was held constant."
        : "The calibration was given, and is fixed.")),
    ...cameras.length <= MAX_CAMERA_TABLE_COUNT
      ? cameras.flatMap((camera) => createCameraTable(camera, missingStddevText))
      : [...groups.values()].flatMap((group) => createCameraListTable(group, missingStddevText)));
}
