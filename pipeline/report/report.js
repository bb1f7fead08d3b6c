// Builds the page from the embedded JSON.
"use strict";

// Formats an ISO 8601 time to the minute.
const formatTime = (isoTime) => isoTime.slice(0, 16).replace("T", " ");

function formatCapturePeriod({ first_capture_time: first, last_capture_time: last }) {
  if (!first) return "";
  const isOneDay = first.slice(0, 10) === last.slice(0, 10);
  return `${formatTime(first)} to ${formatTime(last).slice(isOneDay ? 11 : 0)}, by the camera's clock`;
}

function renderSummary(report) {
  const cameraNames = new Set(report.cameras.map((camera) => camera.make_and_model).filter(Boolean));
  document.querySelector("main").append(createElement(
    "section", {},
    createElement("button", { onclick: () => print() }, "Print or save as PDF"),
    createElement("h1", { contentEditable: "plaintext-only", spellcheck: false },
                  report.georeference?.crs ? "Survey report" : "Reconstruction report"),
    createElement("p", { className: "note screen-only" }, "Click the title to change it before printing."),
    createDescriptionList([
      ["Captured", formatCapturePeriod(report)],
      ["Processed", `${formatTime(report.processing_time)} UTC, with ${report.generator}`],
      [cameraNames.size > 1 ? "Cameras" : "Camera", [...cameraNames].join("; ")],
      ...describeCoordinateSystem(report.georeference)])));
}

function renderVerdict(report) {
  const { level, findings } = report.verdict;
  const title = { good: "Good result", doubtful: "Check this result", poor: "Poor result" }[level];
  const formatNonzeroCount = (count) => count > 0 && formatInteger(count);
  document.querySelector("main").append(createElement(
    "section", { id: "verdict", className: level }, createElement("h2", {}, title),
    `Registered ${report.registered_image_count} of ${report.image_count} images.`,
    createElement("ul", { hidden: findings.length === 0 },
                  ...findings.map((finding) => createElement("li", {}, finding.message))),
    createElement("ul", { className: "note", hidden: report.warnings.length === 0 },
                  ...report.warnings.map((warning) => createElement("li", {}, `Note: ${warning}.`))),
    createMetricList([
      ...listAccuracyMetrics(report.georeference),
      ["reprojection error", formatFixed(report.tie_points?.mean_reprojection_error_px, 2, " px")],
      ["depth coverage", formatPercent(report.depth_coverage_fraction)],
      ["depth disagreement", formatFixed(report.depth_agreement?.median_disagreement_px, 2, " px")],
      ["dense points", formatNonzeroCount(report.point_count)],
      ["region of interest", { scene: "whole scene", subject: "subject", box: "given box" }[report.roi?.type]],
      ["mesh faces", formatNonzeroCount(report.face_count)],
      ["textured faces", formatNonzeroCount(report.textured_face_count)],
      ["run time", formatDuration(report.duration_s)]])));
}

function renderModel(scenePreview) {
  const section = appendUnbrokenSection("Model and cameras");
  try {
    appendViewer(scenePreview, section);
    section.append(createElement(
      "p", { className: "note" }, "Reduced-resolution preview, with the cameras in orange. ",
      createElement("span", { className: "screen-only" },
                    "Drag to rotate, scroll to zoom, right-drag to pan. The current view is printed.")));
  } catch (error) {
    section.append(createNote("The 3D view requires WebGL: " + error.message));
  }
}

function renderGravity({ up_axis: upAxis, source, stddev_deg: stddevDeg, ambiguous, cues }) {
  const formatName = (name) => name.replaceAll("_", " ");
  const sourceText = { georeference: "the georeference", option: "--up", known_poses: "the known poses" }[source];
  const section = appendUnbrokenSection("Up direction", createElement(
    "p", {}, `The ${upAxis} axis points up, as determined ` + (sourceText ? `by ${sourceText}.`
      : `mainly by the ${formatName(source)}, with a standard deviation of ${formatFixed(stddevDeg, 1, "°")}.`)));
  if (sourceText) return;
  if (ambiguous) section.append(createNote("Another direction is almost as likely. If the model is not upright, use --up."));
  section.append(createTable(
    ["Evidence", "Deviation from the result", "Standard deviation", "Weight"],
    cues.map((cue) => [formatName(cue.name), formatFixed(cue.deviation_deg, 1, "°"),
                       formatFixed(cue.stddev_deg, 1, "°"), formatPercent(cue.weight_fraction)])));
}

function renderImages(images) {
  const unregisteredImages = images.filter((image) => !image.registered);
  if (unregisteredImages.length > 0) {
    appendSection("Unregistered images", createTable(
      ["Image", "Reason"], unregisteredImages.map((image) => [image.name, image.skip_reason]), [0, 1]));
  }
  appendSection("Registered images", createTable(
    ["Image", "Camera", "Tie\npoints", "Reprojection\nerror (px)", "Depth\ncoverage", "Depth\ndisagreement (px)"],
    images.filter((image) => image.registered).map((image) => [
      image.name, image.camera_id, image.tie_point_count, formatFixed(image.mean_reprojection_error_px, 2),
      formatPercent(image.depth_coverage_fraction), formatFixed(image.depth_disagreement_px, 2)])));
}

function renderPoses(poses) {
  appendUnbrokenSection("Pose quality", createMetricList([
    ["expected position error, relative to the camera spread",
     formatPercent(poses.expected_position_error_fraction, 2)],
    ["matches that agree with the poses", formatPercent(poses.epipolar_inlier_fraction, 1)],
    ["images with conflicting views", formatPercent(poses.conflicting_image_fraction)]]));
}

function renderReprojectionErrors(tiePoints) {
  const { histogram, histogram_bin_width_px: binWidthPx } = tiePoints;
  const maxBinCount = Math.max(...histogram);
  const tickLabels = [0, 1, 2, 3].map((i) => formatFixed(i / 3 * histogram.length * binWidthPx, 0, " px"));
  appendUnbrokenSection(
    "Reprojection error",
    createElement("div", { className: "histogram" }, ...histogram.map((count) =>
      createElement("div", { title: formatInteger(count), style: `height: ${100 * count / maxBinCount}%` }))),
    createElement("div", { className: "axis note" }, ...tickLabels.map((label) => createElement("span", {}, label))),
    createMetricList([["tie points", formatInteger(tiePoints.count)],
                      ["median error", formatFixed(tiePoints.median_reprojection_error_px, 2, " px")],
                      ["mean track length", formatFixed(tiePoints.mean_track_length, 1)]]));
}

function renderDepthPreviews(previews) {
  const createFigure = (preview) => createElement(
    "figure", {},
    createElement("div", { className: "pair" }, ...[preview.image_url, preview.depth_url].filter(Boolean).map(createImage)),
    createElement("figcaption", {}, preview.name));
  appendSection("Depth maps", createIntroduction("Red is near, blue is far, and black has no valid depth."),
                createGallery(previews[0].image_url ? 3 : 6, previews.map(createFigure)));
}

function renderStages(stages) {
  appendSection("Time and memory", createTable(
    ["Stage", "Time", "Peak memory", "Cached tasks"],
    stages.map((stage) => [
      stage.name, formatDuration(stage.duration_s), formatInteger(Math.floor(stage.peak_memory_bytes / 1e6)) + " MB",
      stage.cached_task_count > 0 ? `${stage.cached_task_count} of ${stage.task_count}` : ""])));
}

addEventListener("DOMContentLoaded", () => {
  const pageData = JSON.parse(document.getElementById("data").textContent);
  const { report } = pageData;
  const { georeference } = report;
  renderSummary(report);
  renderVerdict(report);
  if (georeference) renderAccuracy(georeference);
  if (pageData.map_previews) renderMaps(pageData.map_previews, report);
  if (pageData.orthophoto_preview) renderOrthophoto(pageData.orthophoto_preview, georeference);
  if (report.multispectral) renderBands(report.multispectral);
  renderModel(pageData.scene_preview);
  renderCalibration(report);
  if (report.poses) renderPoses(report.poses);
  if (report.tie_points) renderReprojectionErrors(report.tie_points);
  if (report.gravity) renderGravity(report.gravity);
  if (pageData.depth_previews.length > 0) renderDepthPreviews(pageData.depth_previews);
  if (pageData.marker_crops.length > 0) renderMarkerCrops(pageData.marker_crops);
  // The longest tables come last.
  renderImages(report.images);
  if (georeference?.gnss_residuals) renderGnssResiduals(georeference);
  renderStages(report.stages);
  document.querySelector("main").append(createElement("footer", {}, report.generator + ". 3D view by three.js."));
});
