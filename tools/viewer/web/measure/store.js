// The measurements, which the 3D view and the map share. A "change" event follows each change.
import { createHeightReader } from "../map/heights.js";
import { getJson, postBlob, postJson } from "../shell/api.js";
import { Frame } from "../shell/frame.js";
import { showMessage, showWarning } from "../shell/notifications.js";
import { createFeatureCollection, parseFeature } from "./geojson.js";
import { KINDS } from "./kinds.js";
import { createRunTransform, describeRun } from "./run_transform.js";

export class MeasurementStore extends EventTarget {
  measurements = [];
  selected = null;
  hasUnsavedChanges = false;
  results = null;
  // Of the saved file, if all its features are shown. Saving then replaces it, and otherwise keeps it.
  #revision = "";

  notify() {
    this.dispatchEvent(new Event("change"));
  }

  // Loads the saved measurements at first, and carries the current ones over to the results of a rerun.
  async setResults(results) {
    if (results === this.results) return;
    const current = this.results && { collection: this.toGeoJson(), revision: this.#revision };
    Object.assign(this, { results, frame: new Frame(results.frame), measurements: [], selected: null });
    this.#revision = "";
    this.readHeight = createHeightReader(results, this.frame);
    this.notify();
    const { collection, revision } = current ?? (await getJson("api/measurements"));
    if (collection?.features.length > 0) {
      await (current ? this.#transferFeatures(collection) : this.#addFeatures(collection));
      if (this.results !== results || this.measurements.length < collection.features.length) return;
    }
    this.#revision ||= revision;
  }

  // Adds the measurements of the previous results. If that fails, saves any unsaved ones under a new file name.
  async #transferFeatures(collection) {
    const { hasUnsavedChanges } = this;
    try {
      await this.#addFeatures(await postJson("api/measurements/import", collection, { name: "the measurements" }));
    } catch (error) {
      if (hasUnsavedChanges) {
        const { name } = await postJson("api/measurements", collection, { revision: "" });
        showWarning(`The measurements cannot be shown on the new results, and were saved as ${name}.`);
      }
      throw error;
    }
  }

  toGeoJson() {
    return createFeatureCollection(this.measurements, this.frame, {
      relievo: describeRun(this.results.cameras, this.frame),
    });
  }

  async save() {
    const { name, revision } = await postJson("api/measurements", this.toGeoJson(), { revision: this.#revision });
    this.#revision = revision;
    this.hasUnsavedChanges = false;
    showMessage(`Saved ${name} in ${this.results.output_directory}`);
    this.notify();
  }

  async importFile(file) {
    const collection = await postBlob("api/measurements/import", file, { name: file.name });
    this.hasUnsavedChanges = true;
    await this.#addFeatures(collection);
  }

  async #addFeatures({ features, relievo: run }) {
    const { frame, results } = this;
    const isOtherRun = Boolean(run) && run.cameras_digest !== frame.camerasDigest;
    const toLocal =
      isOtherRun && run.cameras ? createRunTransform(run, results.cameras) : (position) => frame.toLocal(position);
    const measurements = features
      .map((feature) => parseFeature(feature, toLocal, frame.isGeoreferenced && !run?.cameras))
      .filter(Boolean);
    const skippedCount = features.length - measurements.length;
    if (skippedCount > 0)
      showWarning(`Skipped ${skippedCount} of the features: only single lines and polygons without holes are shown.`);
    if (isOtherRun) {
      this.hasUnsavedChanges = true;
      showWarning("The measurements were drawn on another run. Check their positions, and save them again.");
    }
    for (const { points, kind } of measurements) {
      const isDraped = isOtherRun && KINDS[kind].needsSurface;
      for (const point of points.filter(([, , z]) => isDraped || Number.isNaN(z))) {
        const height = await this.readHeight(point);
        if (!Number.isNaN(height)) point[2] = height;
      }
    }
    if (this.results !== results) return;
    for (const measurement of measurements) this.#append(measurement);
    this.notify();
    this.#computeResults(measurements);
  }

  // One at a time, so that the browser has connections left for the tiles.
  async #computeResults(measurements) {
    for (const measurement of measurements) await this.#computeResult(measurement);
  }

  #append(measurement) {
    for (let number = 1; !measurement.name; ++number) {
      const name = `${KINDS[measurement.kind].label} ${number}`;
      if (!this.measurements.some((other) => other.name === name)) measurement.name = name;
    }
    this.measurements.push(measurement);
  }

  add(kind, points) {
    this.selected = { name: "", kind, base: "plane", points };
    this.#append(this.selected);
    return this.update(this.selected);
  }

  select(measurement) {
    this.selected = measurement;
    this.notify();
  }

  rename(measurement, name) {
    measurement.name = name;
    this.hasUnsavedChanges = true;
    this.notify();
  }

  // Applies `changes`, and measures again.
  update(measurement, changes = {}) {
    this.hasUnsavedChanges = true;
    return this.#computeResult(Object.assign(measurement, changes));
  }

  remove(measurement) {
    this.measurements = this.measurements.filter((other) => other !== measurement);
    this.hasUnsavedChanges = true;
    this.select(this.selected === measurement ? null : this.selected);
  }

  async #computeResult(measurement) {
    const requestId = Symbol();
    Object.assign(measurement, { requestId, result: null, error: null });
    this.notify();
    let outcome;
    try {
      outcome = { result: await KINDS[measurement.kind].compute(measurement, this.frame) };
    } catch (error) {
      outcome = { error: error.message };
    }
    if (measurement.requestId !== requestId) return;
    Object.assign(measurement, outcome);
    this.notify();
  }

  // Returns the [label, text] rows of a result, if there is one.
  describe(measurement) {
    return measurement.result ? KINDS[measurement.kind].describe(measurement, this.frame) : [];
  }
}
