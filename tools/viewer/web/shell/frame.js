// Converts between the page's local frame and output coordinates, and formats quantities in the output's units.
// Points are arrays. The local frame is in meters if `isMetric`, and otherwise in the model's unit.
/* global getUnitSymbol */

export function formatNumber(value, decimalCount) {
  return value.toLocaleString("en", {
    minimumFractionDigits: decimalCount,
    maximumFractionDigits: decimalCount,
    signDisplay: "negative",
  });
}

// Shows at least four significant digits, and at least `minDecimalCount` decimals.
export function formatQuantity(value, minDecimalCount = 0) {
  const decimalCount = value === 0 ? 0 : 3 - Math.floor(Math.log10(Math.abs(value)));
  return formatNumber(value, Math.min(6, Math.max(minDecimalCount, decimalCount)));
}

export class Frame {
  // `description` is the `frame` of api/results.
  constructor(description) {
    const { crs, meters_per_unit: metersPerUnit } = description;
    this.crs = crs;
    this.offset = description.offset;
    this.metersPerUnit = metersPerUnit;
    this.groundFromLocal = description.ground_from_local;
    this.isGeoreferenced = description.is_georeferenced;
    this.isMetric = description.is_metric;
    this.camerasDigest = description.cameras_digest;
    this.hasKnownUp = description.up.some(Boolean);
    this.up = this.hasKnownUp ? description.up : [0, 0, 1];
    this.isGeographic = crs?.is_geographic ?? false;
    this.hasNorth = Boolean(crs) && !crs.is_local;
    const isProjected = crs && !this.isGeographic;
    this.metersPerLengthUnit = isProjected ? metersPerUnit[0] : 1;
    this.lengthUnit = isProjected ? getUnitSymbol(crs.unit) : this.isMetric ? "m" : "units";
    this.heightUnit = crs ? getUnitSymbol(crs.height_unit) : this.lengthUnit;
    this.axisNames = this.isGeographic ? ["Lon", "Lat", "Z"] : this.hasNorth ? ["E", "N", "Z"] : ["X", "Y", "Z"];
  }

  toOutput(point) {
    return point.map((value, axis) => this.offset[axis] + value / this.metersPerUnit[axis]);
  }

  toLocal(coordinates) {
    return coordinates.map((value, axis) => (value - this.offset[axis]) * this.metersPerUnit[axis]);
  }

  // Returns the point in a frame without the scale of the map projection, for lengths and areas.
  toGround([x, y, z]) {
    return [...this.groundFromLocal.map(([a, b]) => a * x + b * y), z];
  }

  getDecimalCount(axis) {
    if (this.isGeographic && axis < 2) return 8;
    return this.isGeoreferenced ? 3 : 4;
  }

  // Returns [axis name, text] for each known coordinate.
  listCoordinates(point) {
    return this.toOutput(point)
      .map((value, axis) => [this.axisNames[axis], value.toFixed(this.getDecimalCount(axis))])
      .filter((entry, axis) => Number.isFinite(point[axis]));
  }

  formatCoordinates(point) {
    return this.listCoordinates(point)
      .map((entry) => entry.join(" "))
      .join("   ");
  }

  formatLength(length) {
    const value = length / this.metersPerLengthUnit;
    return `${this.isGeoreferenced ? formatNumber(value, 3) : formatQuantity(value)} ${this.lengthUnit}`;
  }

  formatArea(area) {
    return `${formatQuantity(area / this.metersPerLengthUnit ** 2, 1)} ${this.lengthUnit}²`;
  }

  // Earthworks in feet are stated in cubic yards. The decimals are those of `referenceVolume`.
  formatVolume(volume, referenceVolume = volume) {
    const isFoot = this.lengthUnit.endsWith("ft");
    const unitVolume = (this.metersPerLengthUnit * (isFoot ? 3 : 1)) ** 3;
    const decimalCount = formatQuantity(referenceVolume / unitVolume).split(".")[1]?.length ?? 0;
    return `${formatNumber(volume / unitVolume, decimalCount)} ${isFoot ? "yd" : this.lengthUnit}³`;
  }
}
