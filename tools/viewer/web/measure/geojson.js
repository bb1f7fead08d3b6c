// Converts measurements to and from GeoJSON in output coordinates.

const CLOSED_KINDS = ["area", "volume"];
const OPEN_KINDS = ["distance", "profile"];

function createFeature({ name, kind, base, points, result }, frame) {
  const dimensionCount = points.flat().every(Number.isFinite) ? 3 : 2;
  const positions = points.map((point) => frame.toOutput(point).slice(0, dimensionCount));
  const values = Object.entries(result ?? {}).filter(([, value]) => Number.isFinite(value));
  return {
    type: "Feature",
    properties: {
      name,
      measurement: kind,
      ...(kind === "volume" && { base }),
      is_metric: frame.isMetric,
      ...Object.fromEntries(values),
    },
    geometry: CLOSED_KINDS.includes(kind)
      ? { type: "Polygon", coordinates: [[...positions, positions[0]]] }
      : { type: "LineString", coordinates: positions },
  };
}

// `members` are added to the collection.
export function createFeatureCollection(measurements, frame, members = {}) {
  return {
    type: "FeatureCollection",
    ...(frame.crs && { crs: { type: "name", properties: { name: frame.crs.code } } }),
    ...members,
    features: measurements.map((measurement) => createFeature(measurement, frame)),
  };
}

// Returns null unless `feature` is one line, or one polygon without holes. A GIS writes a height of 0 for a vertex
// that it has added, hence `isZeroHeightUnknown`.
export function parseFeature({ geometry, properties }, toLocal, isZeroHeightUnknown) {
  const { type = "", coordinates } = geometry ?? {};
  if (!/^(Multi)?(LineString|Polygon)$/.test(type)) return null;
  const isClosed = type.endsWith("Polygon");
  const parts = type.startsWith("Multi") ? coordinates : [coordinates];
  const lines = isClosed ? parts.flat() : parts;
  if (lines.length !== 1) return null;
  const positions = isClosed && String(lines[0][0]) === String(lines[0].at(-1)) ? lines[0].slice(0, -1) : lines[0];
  if (positions.length < (isClosed ? 3 : 2)) return null;
  const kinds = isClosed ? CLOSED_KINDS : OPEN_KINDS;
  return {
    name: String(properties?.name ?? properties?.Name ?? properties?.label ?? ""),
    kind: kinds.includes(properties?.measurement) ? properties.measurement : kinds[0],
    base: String(properties?.base ?? "plane"),
    points: positions.map(([x, y, z = NaN]) => toLocal([x, y, isZeroHeightUnknown && z === 0 ? NaN : z])),
  };
}
