// Returns the values at `quantiles` of the finite `values`, or NaN if there are none.
export function computeQuantiles(values, quantiles) {
  const sorted = Float64Array.from(values).filter(Number.isFinite).sort();
  return quantiles.map((quantile) => sorted[Math.round(quantile * (sorted.length - 1))] ?? NaN);
}
