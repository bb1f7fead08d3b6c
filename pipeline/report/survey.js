// The report's sections on the coordinate system and the accuracy. Lengths are shown in the units of the CRS.
"use strict";

const METER = { symbol: "m", meters: 1 };

// Each unit has its `symbol` and its length in `meters`. A geographic CRS has no linear unit.
function getSurveyUnits(georeference) {
  const getUnit = (name, meters) => meters ? { symbol: getUnitSymbol(name), meters } : METER;
  return { horizontal: getUnit(georeference?.crs_unit, georeference?.crs_unit_m),
           vertical: getUnit(georeference?.height_unit, georeference?.height_unit_m) };
}

function formatResolution(meters, unit) {
  if (unit.symbol !== "m" || meters >= 1) return `${formatSignificant(meters / unit.meters, 3)} ${unit.symbol}`;
  return meters < 0.01 ? `${formatSignificant(1000 * meters, 3)} mm` : `${formatSignificant(100 * meters, 3)} cm`;
}

function formatArea(squareMeters, unit) {
  const SQUARE_METERS_PER_ACRE = 4046.8564224;
  const metricText = squareMeters < 1e4 ? `${formatInteger(squareMeters)} m²` : formatFixed(squareMeters / 1e4, 2, " ha");
  return unit.symbol.endsWith("ft")
    ? `${formatSignificant(squareMeters / SQUARE_METERS_PER_ACRE, 3)} acres (${metricText})` : metricText;
}

function describeVerticalDatum(georeference) {
  const inputs = typeof georeference.gcp_rmse?.vertical_m === "number" ? "GCPs"
    : georeference.source === "known_poses" ? "given camera poses" : "camera positions";
  const description = {
    ellipsoid: "Ellipsoidal heights",
    geoid: `${georeference.vertical_crs_name ?? "Mean sea level"} (orthometric)`,
    relative: "None: the heights are relative",
    unknown: `Not declared: that of the ${inputs}`
  }[georeference.height_datum];
  return `${description}; unit: ${georeference.height_unit}`;
}

// Returns the summary's entries on the coordinate system, as [term, description].
function describeCoordinateSystem(georeference) {
  if (!georeference) return [["Coordinate system", "None: the model is not georeferenced"]];
  const unit = getSurveyUnits(georeference).horizontal;
  const gsdEntry = ["Ground sample distance", georeference.gsd_m && `${formatResolution(georeference.gsd_m, unit)} (GSD)`];
  if (!georeference.crs) return [["Coordinate system", "None: scale bars scale the model to meters"], gsdEntry];
  // A CRS without an authority code is identified by its WKT, which is too long to print.
  const code = /^\w+:[\w+:]+$/.test(georeference.crs) ? georeference.crs : "";
  const qualifier = georeference.crs_type === "site_grid" ? "not related to the Earth"
    : code || "custom definition, in report.json";
  return [
    ["Coordinate system", `${georeference.crs_name} (${qualifier}); unit: ${georeference.crs_unit}`],
    ["Vertical datum", describeVerticalDatum(georeference)],
    ["Georeferenced by", { known_poses: "Given camera poses", gnss: "Camera positions (GNSS)",
                           gcps: "Ground control points (GCPs)" }[georeference.source]],
    gsdEntry,
    ["Mapped area", georeference.maps && formatArea(georeference.maps.area_m2, unit)]];
}

// Formats the lengths in the tables of residuals.
class ResidualFormat {
  constructor(georeference) {
    const { horizontal, vertical } = getSurveyUnits(georeference);
    const decimalCount = georeference.gsd_m < 0.002 ? 4 : 3;
    const createFormatter = (unit) => (meters) =>
      typeof meters === "number" ? formatFixed(meters / unit.meters, decimalCount) : "";
    this.formatHorizontal = createFormatter(horizontal);
    this.formatVertical = createFormatter(vertical);
    this.horizontalSymbol = horizontal.symbol;
    this.verticalSymbol = vertical.symbol;
    this.axisNames = georeference.crs_type === "site_grid" ? ["X", "Y"] : ["East", "North"];
  }

  getVectorHeaders() {
    return [...[...this.axisNames, "Horizontal"].map((name) => `${name}\n(${this.horizontalSymbol})`),
            `Vertical\n(${this.verticalSymbol})`];
  }

  formatVector(vector) {
    const [east, north, up] = vector ?? [];
    const horizontal = typeof east === "number" ? Math.hypot(east, north) : null;
    return [...[east, north, horizontal].map(this.formatHorizontal), this.formatVertical(up)];
  }
}

// Returns the verdict's metrics of the accuracy, as [label, value].
function listAccuracyMetrics(georeference) {
  const rmse = georeference?.checkpoint_rmse;
  if (!rmse) return [];
  const format = new ResidualFormat(georeference);
  return [["horizontal checkpoint RMSE", `${format.formatHorizontal(rmse.horizontal_m)} ${format.horizontalSymbol}`],
          ["vertical checkpoint RMSE",
           rmse.vertical_m !== null && `${format.formatVertical(rmse.vertical_m)} ${format.verticalSymbol}`]];
}

function describeAccuracy(georeference) {
  if (georeference.checkpoint_rmse) {
    return "Checkpoints are excluded from the adjustment, so only their residuals measure the accuracy.";
  }
  if (georeference.gcp_rmse) {
    return "Without checkpoints, the accuracy is not measured: GCP residuals underestimate the error.";
  }
  return "Without checkpoints, the accuracy is not measured. Uncorrected GNSS can have a bias of meters " +
    "horizontally, and of tens of meters in height.";
}

function appendRmseTable(section, georeference, format) {
  const entries = [["Checkpoints", georeference.checkpoint_rmse], ["GCPs", georeference.gcp_rmse],
                   ["Camera positions", georeference.gnss_rmse]].filter(([, rmse]) => rmse);
  if (entries.length === 0) return;
  section.append(
    createTable(
      ["", "Count", `Horizontal RMSE\n(${format.horizontalSymbol})`, `Vertical RMSE\n(${format.verticalSymbol})`,
       "Horizontal RMSE\n(GSD)", "Vertical RMSE\n(GSD)"],
      entries.map(([name, rmse]) => [
        name, rmse.count, format.formatHorizontal(rmse.horizontal_m), format.formatVertical(rmse.vertical_m),
        formatFixed(rmse.horizontal_gsd, 2), formatFixed(rmse.vertical_gsd, 2)])),
    createNote("RMSE is the root mean square error; the horizontal one is radial. " + describeAccuracy(georeference) +
               (georeference.gnss_rmse ? " Camera positions are compared with GNSS after removing each flight's bias." : "")));
}

function appendMarkerTable(section, title, markers, rmse, format) {
  if (markers.length === 0) return;
  const rows = markers.map(({ label, residual_m, observations }) => {
    const errorsPx = observations.filter(({ inlier }) => inlier).map((entry) => entry.reprojection_error_px);
    return [label, ...format.formatVector(residual_m), errorsPx.length,
            errorsPx.length > 0 ? formatFixed(Math.hypot(...errorsPx) / Math.sqrt(errorsPx.length), 2) : "",
            observations.filter(({ inlier }) => !inlier).map(({ image_name }) => image_name).join(", ")];
  });
  if (rmse) {
    const computeMean = (axis) => {
      const values = markers.map((marker) => marker.residual_m[axis]).filter((value) => value !== null);
      return values.length > 0 ? values.reduce((sum, value) => sum + value) / values.length : null;
    };
    rows.push(["Mean", ...format.formatVector([0, 1, 2].map(computeMean)).with(2, "")],
              ["RMSE", ...[rmse.east_m, rmse.north_m, rmse.horizontal_m].map(format.formatHorizontal),
               format.formatVertical(rmse.vertical_m)]);
  }
  const table = createTable(["Label", ...format.getVectorHeaders(), "Images", "Reprojection\nRMSE (px)", "Ignored marks"],
                            rows, [0, 7]);
  table.classList.toggle("summarized", Boolean(rmse));
  section.append(createHeading(title), table);
}

function renderAccuracy(georeference) {
  const format = new ResidualFormat(georeference);
  const section = appendSection(georeference.crs ? "Accuracy" : "Scale");
  appendRmseTable(section, georeference, format);
  const selectMarkers = (role) => (georeference.markers ?? []).filter((marker) => marker.role === role);
  appendMarkerTable(section, "Checkpoint residuals (reconstructed minus surveyed)", selectMarkers("checkpoint"),
                    georeference.checkpoint_rmse, format);
  appendMarkerTable(section, "GCP residuals (reconstructed minus surveyed)", selectMarkers("gcp"),
                    georeference.gcp_rmse, format);
  appendMarkerTable(section, "Unused points: outliers, or not triangulated", selectMarkers("unused"), null, format);
  if (georeference.scale_bars) {
    section.append(createHeading("Scale bars"), createTable(
      ["From", "To", "Length (m)", "Residual (mm)"],
      georeference.scale_bars.map((bar) => [
        bar.from_label, bar.to_label, bar.length_m, bar.residual_m === null ? "" : formatFixed(1000 * bar.residual_m, 2)]),
      [0, 1]));
  }
  const transformations = [["Horizontal", georeference.horizontal_transformation],
                           ["Vertical", georeference.vertical_transformation]].filter(([, entry]) => entry);
  if (transformations.length > 0) {
    section.append(createHeading("Datum transformations"), createTable(
      ["Datum", "Operation", "Accuracy (m)", "Missing grids"],
      transformations.map(([axis, { name, accuracy_m, missing_grids }]) => [
        axis, name, accuracy_m ?? "unknown", missing_grids.join(", ")]), [0, 1, 3]));
  }
  if (section.childElementCount === 1) section.append(createNote("The camera poses were given, so the accuracy is not measured."));
}

function renderMarkerCrops(markers) {
  const createCrop = ({ url, image_name: imageName, reprojection_error_px: errorPx, inlier }) => createElement(
    "figure", {},
    createElement("div", { className: "map" }, createImage(url), createElement("span", { className: "crop-mark" })),
    createElement("figcaption", {},
                  [imageName, formatFixed(errorPx, 2, " px"), inlier ? "" : "ignored"].filter(Boolean).join(", ")));
  appendSection(
    "Marks in the images",
    createIntroduction("Each crop is centered on a mark. Those with the largest reprojection errors are shown."),
    ...markers.map(({ label, crops }) =>
      createElement("div", { className: "unbroken" }, createHeading(label), createGallery(6, crops.map(createCrop)))));
}

function renderGnssResiduals(georeference) {
  const format = new ResidualFormat(georeference);
  const section = appendSection("Camera position residuals");
  if (georeference.flights) {
    section.append(createHeading("GNSS bias of each flight"), createTable(
      ["Flight", ...format.getVectorHeaders(), `Height drift\n(${format.verticalSymbol})`],
      georeference.flights.map((flight, index) => [
        index + 1, ...format.formatVector(flight.gnss_bias_m), format.formatVertical(flight.height_drift_m)])));
  }
  section.append(createHeading("Estimated minus bias-corrected GNSS position"), createTable(
    ["Image", "Flight", ...format.getVectorHeaders(), "Outliers"],
    georeference.gnss_residuals.map((entry) => [
      entry.image_name, entry.flight_index + 1, ...format.formatVector(entry.residual_m), entry.outliers.join(", ")]),
    [0, 6]));
}
