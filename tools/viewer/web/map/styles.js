// How each kind of raster is colored. A style has `colorize(tile)`, which returns RGBA bytes, and may have a `legend`,
// whose `min` and `max` the user can change.
import { computeQuantiles } from "../shell/statistics.js";
import { Raster } from "./raster.js";

const ELEVATION_COLORS = [
  [44, 88, 160],
  [58, 160, 170],
  [120, 190, 110],
  [236, 224, 130],
  [214, 140, 76],
  [150, 70, 56],
];
const INDEX_COLORS = [
  [165, 0, 38],
  [244, 109, 67],
  [255, 255, 191],
  [102, 189, 99],
  [0, 104, 55],
];
const GRAY_COLORS = [
  [0, 0, 0],
  [255, 255, 255],
];
const LABELS = {
  "orthomosaic.tif": "Orthomosaic",
  "orthomosaic-rgb.tif": "Orthomosaic, RGB",
  "dsm.tif": "DSM",
  "dtm.tif": "DTM",
  "ndvi.tif": "NDVI",
  "ndvi-uncalibrated.tif": "NDVI, uncalibrated",
  "ndre.tif": "NDRE",
  "ndre-uncalibrated.tif": "NDRE, uncalibrated",
  "orthophoto.tif": "Orthophoto",
};

// Returns the brightness of a height tile's pixel under a light from the northwest.
function computeHillshade({ data, width, height, pixelSize }, index, metersPerHeightUnit) {
  const computeSlope = (coordinate, size, stride, step) => {
    const before = coordinate > 0 ? 1 : 0;
    const after = coordinate < size - 1 ? 1 : 0;
    return (
      ((data[index + after * stride] - data[index - before * stride]) * metersPerHeightUnit) /
        ((before + after) * step) || 0
    );
  };
  const eastSlope = computeSlope(index % width, width, 1, pixelSize[0]);
  const northSlope = computeSlope(Math.floor(index / width), height, width, pixelSize[1]);
  const cosine = (0.5 * eastSlope - 0.5 * northSlope + Math.SQRT1_2) / Math.sqrt(eastSlope ** 2 + northSlope ** 2 + 1);
  return 0.35 + 0.85 * Math.max(0, cosine);
}

function createRampStyle(title, colors, [min, max], computeBrightness = () => 1) {
  const legend = { title, colors: colors.map((color) => `rgb(${color})`), min, max };
  const colorize = (tile) => {
    const bytes = new Uint8ClampedArray(4 * tile.data.length);
    tile.data.forEach((value, index) => {
      if (Number.isNaN(value)) return;
      const position =
        Math.max(0, Math.min(1, (value - legend.min) / (legend.max - legend.min) || 0)) * (colors.length - 1);
      const lower = Math.min(Math.floor(position), colors.length - 2);
      const brightness = computeBrightness(tile, index);
      for (let channel = 0; channel < 3; ++channel) {
        const start = colors[lower][channel];
        bytes[4 * index + channel] = brightness * (start + (position - lower) * (colors[lower + 1][channel] - start));
      }
      bytes[4 * index + 3] = 255;
    });
    return bytes;
  };
  return { legend, colorize };
}

// Scales each of three bands of reflectance to its own `whiteLevels`, with the gamma of a display.
function createCompositeStyle(whiteLevels) {
  const colorize = ({ data }) => {
    const pixelCount = data.length / 3;
    const bytes = new Uint8ClampedArray(4 * pixelCount);
    for (let index = 0; index < pixelCount; ++index) {
      for (let band = 0; band < 3; ++band)
        bytes[4 * index + band] = 255 * Math.sqrt(data[band * pixelCount + index] / whiteLevels[band]);
      bytes[4 * index + 3] = Number.isNaN(data[index]) ? 0 : 255;
    }
    return bytes;
  };
  return { colorize };
}

// Returns the bands for red, green and blue: true color if there is a blue band, and otherwise color infrared.
function selectCompositeBands(bands) {
  const findNearest = (wavelengthNm) =>
    bands
      .map((band) => Math.abs(band.wavelength_nm - wavelengthNm))
      .reduce((best, distance, index, distances) => (distance < distances[best] ? index : best), 0);
  const hasBlue = bands.some((band) => band.wavelength_nm > 0 && band.wavelength_nm <= 500);
  return (hasBlue ? [660, 560, 475] : [840, 660, 560]).map(findNearest);
}

async function computeValueRange(raster) {
  const [min, max] = computeQuantiles((await raster.sampleBands())[0], [0.01, 0.99]);
  if (!(max > min)) return [min || 0, (min || 0) + 1];
  const decimalCount = Math.max(0, Math.min(10, 2 - Math.floor(Math.log10(max - min))));
  return [min, max].map((value) => Number(value.toFixed(decimalCount)));
}

// Returns the map's layers. Each has an `id`, a `label`, and `createRaster()` and `createStyle(raster)`.
export function listMapLayers(rasters, frame) {
  return rasters.flatMap((description) => {
    const { name, bands } = description;
    const label = LABELS[name];
    const defineLayer = (createStyle, bandIndices, suffix = "") => ({
      id: suffix ? `${name}:${bandIndices}` : name,
      label: label + suffix,
      createStyle,
      createRaster: () => new Raster(description, frame, bandIndices),
    });
    if (description.is_color) return [defineLayer(() => ({ colorize: ({ data }) => data }))];
    if (name.startsWith("nd")) return [defineLayer(() => createRampStyle(label, INDEX_COLORS, [0, 1]))];
    if (name === "dsm.tif" || name === "dtm.tif") {
      return [
        defineLayer(async (raster) =>
          createRampStyle(
            `Height (${frame.heightUnit})`,
            ELEVATION_COLORS,
            await computeValueRange(raster),
            (tile, index) => computeHillshade(tile, index, frame.metersPerUnit[2]),
          ),
        ),
      ];
    }
    const createComposite = async (raster) =>
      createCompositeStyle((await raster.sampleBands()).map((values) => computeQuantiles(values, [0.995])[0]));
    return [
      defineLayer(createComposite, selectCompositeBands(bands)),
      ...bands.map((band, index) =>
        defineLayer(
          async (raster) => createRampStyle(band.name, GRAY_COLORS, await computeValueRange(raster)),
          [index],
          `, ${band.name}`,
        ),
      ),
    ];
  });
}
