// The kinds of measurement. A measurement has a `name`, a `kind`, `points` in the local frame and, for a volume, a
// `base`. Its `result` has the properties that are saved with it, whose unit is the meter or else that of the model.
import { postJson } from "../shell/api.js";
import { formatNumber } from "../shell/frame.js";
import { createFeatureCollection } from "./geojson.js";
import * as geometry from "./geometry.js";

async function measureSurface(measurement, frame) {
  const { kind, base } = measurement;
  const collection = createFeatureCollection([{ ...measurement, result: null }], frame);
  const {
    results: [{ feature_index: _, ...result }],
    warnings,
  } = await postJson("api/measure", collection, { kind, base });
  // The panel already states that the units are unknown.
  return {
    ...result,
    warnings: frame.isMetric ? warnings : warnings.filter((text) => text.includes(measurement.name)),
  };
}

function checkPolygon(points) {
  if (geometry.isSelfIntersecting(points))
    throw new Error("The polygon crosses itself. Drag its vertices to correct it.");
}

// Each of `rows` is [label, value, format]. Those without a value are omitted.
const formatRows = (rows) =>
  rows.filter(([, value]) => Number.isFinite(value)).map(([label, value, format]) => [label, format(value)]);

const formatHeight = (height, frame) => `${formatNumber(height, frame.getDecimalCount(2))} ${frame.heightUnit}`;

// `compute` returns the result or a promise of it, and `describe` its [label, text] rows, of which the first is the
// main one.
export const KINDS = {
  distance: {
    label: "Distance",
    minPointCount: 2,
    compute(measurement, frame) {
      const { up, hasKnownUp } = frame;
      const points = measurement.points.map((point) => frame.toGround(point));
      return {
        slope_length_m: geometry.computeLength(points),
        ...(hasKnownUp && {
          length_m: geometry.computeHorizontalLength(points, up),
          height_difference_m: geometry.computeHeightDifference(points, up),
        }),
      };
    },
    describe: ({ result, points }, frame) =>
      formatRows([
        ["Length", result.slope_length_m, (value) => frame.formatLength(value)],
        ["Horizontal length", result.length_m, (value) => frame.formatLength(value)],
        ["Height difference", result.height_difference_m, (value) => frame.formatLength(value)],
        [
          "Slope",
          points.length === 2 ? Math.atan2(result.height_difference_m, result.length_m) : NaN,
          (angleRad) => `${formatNumber((angleRad * 180) / Math.PI, 1)}°`,
        ],
      ]),
  },
  area: {
    label: "Area",
    minPointCount: 3,
    isClosed: true,
    compute(measurement, frame) {
      const { up, hasKnownUp } = frame;
      const points = measurement.points.map((point) => frame.toGround(point));
      checkPolygon(points);
      return {
        plane_area_m2: geometry.computePlanarArea(points),
        slope_perimeter_m: geometry.computeLength(points, true),
        ...(hasKnownUp && {
          area_m2: geometry.computeHorizontalArea(points, up),
          perimeter_m: geometry.computeHorizontalLength(points, up, true),
        }),
      };
    },
    describe({ result }, frame) {
      const areas = [
        ["Horizontal area", result.area_m2],
        ["Area in its plane", result.plane_area_m2],
      ];
      // The plan of a wall is not what its area means.
      const isWall = result.area_m2 < Math.SQRT1_2 * result.plane_area_m2;
      return formatRows([
        ...(isWall ? areas.toReversed() : areas).map((row) => [...row, (value) => frame.formatArea(value)]),
        ["Perimeter", result.slope_perimeter_m, (value) => frame.formatLength(value)],
        ["Horizontal perimeter", result.perimeter_m, (value) => frame.formatLength(value)],
      ]);
    },
  },
  profile: {
    label: "Profile",
    minPointCount: 2,
    needsSurface: true,
    compute: measureSurface,
    describe: ({ result }, frame) =>
      formatRows([
        ["Horizontal length", result.length_m, (value) => frame.formatLength(value)],
        ["Along the surface", result.surface_length_m, (value) => frame.formatLength(value)],
        ["Lowest height", result.min_height, (value) => formatHeight(value, frame)],
        ["Highest height", result.max_height, (value) => formatHeight(value, frame)],
      ]),
  },
  volume: {
    label: "Volume",
    minPointCount: 3,
    isClosed: true,
    needsSurface: true,
    compute(measurement, frame) {
      checkPolygon(measurement.points);
      return measureSurface(measurement, frame);
    },
    describe({ result }, frame) {
      const formatVolume = (value) => frame.formatVolume(value, result.cut_m3 + result.fill_m3);
      return formatRows([
        ["Net volume", result.volume_m3, formatVolume],
        ["Standard deviation", result.volume_stddev_m3, formatVolume],
        ["Cut (above the base)", result.cut_m3, formatVolume],
        ["Fill (below the base)", result.fill_m3, formatVolume],
        ["Horizontal area", result.area_m2, (value) => frame.formatArea(value)],
        ["Without data", result.missing_fraction || NaN, (value) => `${formatNumber(100 * value, 1)}%`],
      ]);
    },
  },
};
