// The sidebar section of the measurements. There is one, which moves to the tab that is shown.
import {
  createButton,
  createElement,
  createField,
  createFileButton,
  createNote,
  createPropertyList,
  createRow,
  createSection,
  createSelect,
  downloadText,
} from "../shell/dom.js";
import { MeasurementEditor } from "./editor.js";
import { KINDS } from "./kinds.js";
import { ProfileChart } from "./profile_chart.js";
import { MeasurementStore } from "./store.js";

class MeasurementPanel {
  store = new MeasurementStore();
  editor = new MeasurementEditor(this.store);
  #formKey = [];

  constructor() {
    const { store, editor } = this;
    this.toolButtons = Object.entries(KINDS).map(([kind, { label }]) =>
      createButton(label, () => editor.startDraft(editor.draft?.kind === kind ? null : kind), {
        id: `tool-${kind}`,
        value: kind,
      }),
    );
    this.hint = createNote("");
    this.finishButton = createButton("Finish", () => editor.finishDraft(), { id: "finish-measurement" });
    this.list = createElement("ul", { id: "measurements", className: "list measurement-list" });
    this.form = createElement("div", { className: "stack" });
    this.result = createElement("div", { id: "measurement-result", className: "stack" });
    this.saveButton = createButton("Save", () => store.save(), { id: "save-measurements", className: "primary" });
    this.downloadButton = createButton("Download", () =>
      downloadText("measurements.geojson", JSON.stringify(store.toGeoJson())),
    );
    this.element = createSection(
      "Measure",
      createElement("div", { className: "row segmented" }, this.toolButtons),
      this.hint,
      this.finishButton,
      this.list,
      this.form,
      this.result,
      createRow(
        createFileButton("Import…", (file) => store.importFile(file), {
          id: "import-measurements",
          accept: ".geojson,.json",
        }),
        this.downloadButton,
        this.saveButton,
      ),
    );
    this.element.hidden = true;
    this.chart = new ProfileChart({
      onHover: (sample) => this.#highlightSample(sample),
      onClose: () => store.select(null),
    });
    store.addEventListener("change", () => this.#render());
    addEventListener("beforeunload", (event) => {
      if (store.hasUnsavedChanges && store.measurements.length > 0) event.preventDefault();
    });
  }

  addViewport(viewport) {
    this.editor.addViewport(viewport);
  }

  // Inserts the section before `nextElement`.
  moveTo(viewport, nextElement) {
    this.viewport = viewport;
    nextElement.before(this.element);
    viewport.stage.append(this.chart.element);
    viewport.requestRedraw();
  }

  setResults(results) {
    if (results !== this.store.results) this.editor.draft = null;
    return this.store.setResults(results);
  }

  #highlightSample(sample) {
    this.editor.highlightedPoint = sample && this.store.frame.toLocal([sample.x, sample.y, sample.height]);
    this.viewport.requestOverlayRedraw();
  }

  #render() {
    const { store, editor } = this;
    const { selected, frame } = store;
    this.element.hidden = false;
    for (const button of this.toolButtons) {
      button.ariaPressed = editor.draft?.kind === button.value;
      button.disabled =
        Boolean(KINDS[button.value].needsSurface) &&
        store.results.point_count === 0 &&
        store.results.rasters.length === 0;
    }
    this.hint.textContent = editor.draft
      ? "Click the vertices, and double-click the last one. Backspace removes one; Esc cancels."
      : frame.isMetric
        ? ""
        : "The model has no known scale, so results are in its own units.";
    Object.assign(this.finishButton, { hidden: !editor.draft, disabled: !editor.canFinishDraft });
    this.list.hidden = this.downloadButton.disabled = store.measurements.length === 0;
    this.list.replaceChildren(...store.measurements.map((measurement) => this.#createListItem(measurement)));
    this.saveButton.disabled = !store.hasUnsavedChanges;

    // The form is kept while its measurement is, so that it keeps the focus.
    const formKey = [selected, selected?.kind];
    if (formKey.some((value, index) => value !== this.#formKey[index]))
      this.form.replaceChildren(...(selected ? this.#createForm(selected) : []));
    this.#formKey = formKey;
    this.result.replaceChildren(...(selected ? this.#createResult(selected) : []));
    this.chart.show(selected?.kind === "profile" ? selected : null, frame);
  }

  #createListItem(measurement) {
    const { store } = this;
    const [[, valueText] = []] = store.describe(measurement);
    const remove = (event) => {
      event.stopPropagation();
      store.remove(measurement);
    };
    return createElement(
      "li",
      { ariaSelected: measurement === store.selected, onclick: () => store.select(measurement) },
      createElement("span", { className: "ellipsis" }, measurement.name),
      createElement("span", { className: "note" }, valueText),
      createButton("×", remove, { className: "icon", title: "Delete", ariaLabel: "Delete" }),
    );
  }

  #createForm(measurement) {
    const { store } = this;
    const { name, kind } = measurement;
    const kinds = Object.entries(KINDS).filter(([, { isClosed }]) => isClosed === KINDS[kind].isClosed);
    return [
      createRow(
        createElement("input", {
          type: "text",
          id: "measurement-name",
          ariaLabel: "Name",
          value: name,
          oninput: ({ target }) => store.rename(measurement, target.value),
        }),
        createSelect(
          kinds.map(([value, { label }]) => [value, label]),
          {
            id: "measurement-kind",
            ariaLabel: "Kind",
            value: kind,
            onchange: ({ target }) => store.update(measurement, { kind: target.value }),
          },
        ),
      ),
      ...(kind === "volume" ? this.#createBaseFields(measurement) : []),
    ];
  }

  #createBaseFields(measurement) {
    const { store } = this;
    const { frame, results } = store;
    const hasDtm = results.rasters.some(({ name }) => name === "dtm.tif");
    const isHeight = Number.isFinite(Number(measurement.base));
    const lowestHeight = Math.min(
      ...measurement.points.map((point) => frame.toOutput(point)[2]).filter(Number.isFinite),
    );
    const applyBase = () => {
      heightField.hidden = select.value !== "height";
      if (heightField.hidden || heightInput.validity.valid)
        store.update(measurement, { base: heightField.hidden ? select.value : heightInput.value });
    };
    const select = createSelect(
      [
        ["plane", "Fitted plane"],
        ["lowest", "Lowest boundary point"],
        ...(hasDtm ? [["dtm", "Terrain (DTM)"]] : []),
        ["height", "Fixed height"],
      ],
      { id: "volume-base", value: isHeight ? "height" : measurement.base, onchange: applyBase },
    );
    const heightInput = createElement("input", {
      type: "number",
      step: "any",
      required: true,
      id: "base-height",
      onchange: applyBase,
      value: isHeight
        ? measurement.base
        : Number.isFinite(lowestHeight)
          ? lowestHeight.toFixed(frame.getDecimalCount(2))
          : 0,
    });
    const heightField = Object.assign(createField(`Height (${frame.heightUnit})`, heightInput), { hidden: !isHeight });
    return [createField("Base", select), heightField];
  }

  #createResult(measurement) {
    const { error, result } = measurement;
    if (!result) return [error ? createElement("p", { className: "callout error" }, error) : createNote("Measuring…")];
    return [
      createPropertyList(this.store.describe(measurement)),
      ...(result.warnings ?? []).map((text) => createElement("p", { className: "callout warning" }, text)),
    ];
  }
}

export const measurementPanel = new MeasurementPanel();
