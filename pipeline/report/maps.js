// The report's maps, orthophoto and spectral bands.
"use strict";

// `frame` has the `width` of the map in `unitSymbol` and, if it has a direction, `arrow`: [clockwise degrees, label].
function createMapFigure(title, url, frame, { annotations = [], legends = [] } = {}) {
  const arrow = frame.arrow ? createNorthArrow(...frame.arrow) : "";
  const mapFrame = createElement(
    "div", { className: "map-frame", style: `--aspect-ratio: ${frame.aspectRatio}` },
    createElement("div", { className: "map" }, createImage(url), ...annotations, arrow),
    createScaleBar(frame.width, frame.unitSymbol));
  return createElement("figure", { className: "map-figure" },
                       createElement("figcaption", {}, createElement("b", {}, title)), mapFrame, ...legends);
}

const createMapSymbol = (kind) => createElement("span", { className: `symbol ${kind}` });

function createMapAnnotation({ name, x_fraction: x, y_fraction: y }, kind) {
  return Object.assign(createMapSymbol(kind), { title: name, style: `left: ${100 * x}%; top: ${100 * y}%` });
}

// The label extends towards the middle of the map, so that the edge does not clip it.
function createMapLabel({ name, x_fraction: x, y_fraction: y }) {
  const horizontalStyle = x < 0.7 ? `left: ${100 * x}%` : `right: ${100 * (1 - x)}%`;
  return createElement("span", { className: "label", style: `${horizontalStyle}; top: ${100 * y}%` }, name);
}

function createBandLegends({ band_names: bandNames }) {
  return bandNames ? [createClassLegend(bandNames.map((name, i) => [["#f00", "#0c0", "#00f"][i], name]), "Bands:")] : [];
}

function createOrthomosaicFigure({ orthomosaic, markers }, frame, georeference) {
  const roleByLabel = new Map(georeference.markers?.map(({ label, role }) => [label, role]));
  // The ends of scale bars have no role.
  const getRole = (marker) => roleByLabel.get(marker.name) ?? "unused";
  const symbolEntries = Object.entries({ gcp: "GCP", checkpoint: "Checkpoint", unused: "Other marker" })
    .filter(([role]) => markers.some((marker) => getRole(marker) === role))
    .map(([role, label]) => [createMapSymbol(role), label]);
  return createMapFigure("Orthomosaic", orthomosaic.url, frame, {
    annotations: [...markers.map(createMapLabel), ...markers.map((marker) => createMapAnnotation(marker, getRole(marker)))],
    legends: [createClassLegend(symbolEntries), ...createBandLegends(orthomosaic)]
  });
}

function createOverlapFigure({ overlap, cameras }, frame) {
  const countEntries = overlap.colors.map((color, i) => [color, i + 1 === overlap.max ? `${i + 1}+` : `${i + 1}`]);
  return createMapFigure("Camera positions and overlap", overlap.url, frame, {
    annotations: cameras.map((camera) => createMapAnnotation(camera, "camera")),
    legends: [createClassLegend([...countEntries, [createMapSymbol("camera"), "Camera"]], "Images:")]
  });
}

function renderMaps(previews, { georeference, multispectral }) {
  const units = getSurveyUnits(georeference);
  const hasNorth = previews.north_deg !== null;
  const frame = {
    width: previews.width_m / units.horizontal.meters, unitSymbol: units.horizontal.symbol,
    aspectRatio: previews.aspect_ratio, arrow: hasNorth ? [previews.north_deg, "N"] : [0, "Y"]
  };
  const createRampFigure = (title, layer, legendTitle) => layer
    ? createMapFigure(title, layer.url, frame, { legends: [createColorRampLegend({ ...layer, title: legendTitle })] }) : "";
  const indexQualifier = multispectral?.band_scale === "separate" ? ", uncalibrated" : "";
  const heightTitle = `Height (${units.vertical.symbol})`;
  const { maps } = georeference;
  appendSection(
    "Maps",
    createIntroduction("Reduced-resolution previews; values beyond a legend's range have the color of its end. " +
                       "Scale bars give ground distances, and the arrow points " +
                       (hasNorth ? "to true north." : "along the Y axis of the site grid.")),
    createOrthomosaicFigure(previews, frame, georeference),
    createMetricList([["orthomosaic pixel size", formatResolution(maps.orthomosaic_pixel_size_m, units.horizontal)],
                      ["DSM cell size", formatResolution(maps.dsm_cell_size_m, units.horizontal)],
                      ["contour interval", formatResolution(maps.contour_interval_m, units.vertical)],
                      ["of the DSM is measured, not interpolated", formatPercent(maps.measured_fraction, 1)]]),
    createGallery(2, [createRampFigure("Digital surface model (DSM)", previews.dsm, heightTitle),
                      createRampFigure("Digital terrain model (DTM)", previews.dtm, heightTitle),
                      createRampFigure("Vegetation index" + indexQualifier, previews.ndvi, "NDVI"),
                      createRampFigure("Red-edge index" + indexQualifier, previews.ndre, "NDRE"),
                      createOverlapFigure(previews, frame)]));
}

// The plane may have any orientation, so there is no north arrow.
function renderOrthophoto(preview, georeference) {
  const unit = preview.has_scale ? getSurveyUnits(georeference).horizontal : { symbol: "model units", meters: 1 };
  const frame = {
    width: preview.width_px * preview.pixel_size / unit.meters, unitSymbol: unit.symbol,
    aspectRatio: preview.width_px / preview.height_px
  };
  appendUnbrokenSection(
    "Orthophoto",
    createMapFigure("Projection onto the given plane", preview.url, frame, { legends: createBandLegends(preview) }),
    createNote(`The full orthophoto has ${preview.width_px} × ${preview.height_px} pixels of ` +
               `${formatResolution(preview.pixel_size, unit)}.` +
               (preview.has_scale ? "" : " The model has no known scale.")));
}

function renderBands({ reflectance_source: source, band_scale: scale, registration_residual_px: residual, bands, captures }) {
  const descriptionBySource = {
    "panel": "The values are reflectances, calibrated with a panel. They are comparable between dates.",
    "light sensor": "The values are reflectances on the scale of the irradiance sensor (DLS). " +
      "To compare dates, give the reflectance of a panel.",
    "relative": scale === "common"
      ? "The values are proportional to reflectance, with one factor for all bands, which cancels in the indices. " +
        "To compare dates, give the reflectance of a panel."
      : "The values are only proportional to reflectance, with a different factor for each band. " +
        "The indices are uncalibrated, and only rank the areas of this flight."
  };
  appendUnbrokenSection(
    "Bands",
    createMetricList([["calibration", source], ["band scale", scale],
                      ["registration residual", formatFixed(residual, 2, " px")],
                      ["captures", formatInteger(captures.length)],
                      ["panel captures", formatInteger(captures.filter((capture) => capture.has_panel).length)]]),
    createNote(descriptionBySource[source]),
    createTable(["Band", "Wavelength (nm)"], bands.map((band) => [band.name, band.wavelength_nm])));
}
