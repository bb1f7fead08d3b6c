// Loading a list of coordinates from a file, from pasted text, or from the run.
import { createButton, createElement, createField, createFileButton, createNote, createRow, createSection,
         createSelect } from "../shell/dom.js";

const AXIS_ORDERS = [["", "Detect"], ["0", "Easting or longitude first"], ["1", "Northing or latitude first"]];
const PREVIEW_BYTES = 4096;

// Asks for what the list does not state. Without a `file`, the list is pasted.
async function openImportDialog(store, file, errorMessage = "") {
  const text = createElement("textarea", {
    id: "control-import-text", rows: 9, spellcheck: false, wrap: "off", readOnly: Boolean(file),
    placeholder: "Name,Easting,Northing,Elevation\nGCP1,500012.31,5000120.77,201.35",
    value: await file?.slice(0, PREVIEW_BYTES).text() ?? "",
  });
  const suggestions = [store.state.crs, store.scene.crs].filter(Boolean).map(({ code, name }) => [code, name]).concat([
    ["EPSG:4326", "Longitude and latitude"], ["LOCAL", "Site grid in meters"], ["LOCAL ft", "Site grid in feet"],
    ["LOCAL us-ft", "Site grid in US survey feet"]]);
  const crs = createElement("input", {
    id: "control-import-crs", type: "text", autofocus: Boolean(file),
    placeholder: "As in the list, or EPSG:32633, WGS84 UTM 33N, LOCAL, a PROJ string or WKT",
  });
  crs.setAttribute("list", "control-crs-suggestions");
  const axisOrder = createSelect(AXIS_ORDERS, { id: "control-import-order" });
  const error = createElement("p", { className: "callout error", textContent: errorMessage, hidden: !errorMessage });
  const submit = async (event) => {
    event.preventDefault();
    const parameters = { name: file?.name ?? "pasted text" };
    if (crs.value.trim()) parameters.crs = crs.value.trim();
    if (axisOrder.value) parameters.northing_first = axisOrder.value;
    try {
      await store.importList(file ?? new Blob([text.value]), parameters);
      dialog.close();
    } catch ({ message }) {
      Object.assign(error, { textContent: message, hidden: false });
    }
  };
  const dialog = createElement("dialog", { id: "control-import", onclose: () => dialog.remove() },
    createElement("form", { className: "dialog-body", onsubmit: submit },
      createElement("h2", {}, file?.name ?? "Paste coordinates"), text, createField("CRS", crs),
      createElement("datalist", { id: "control-crs-suggestions" }, [...new Map(suggestions)].map(([code, name]) => new Option(name, code))),
      createField("Axis order", axisOrder), error,
      createElement("footer", {}, createButton("Cancel", () => dialog.close()),
                    createButton("Load", null, { id: "control-import-submit", type: "submit", className: "primary" }))));
  document.body.append(dialog);
  dialog.showModal();
}

export function createListSection(store) {
  const loadFile = (file) => store.importList(file, { name: file.name }).catch(({ message }) => openImportDialog(store, file, message));
  const crsNote = createNote("");
  const knownFiles = createElement("div", { className: "known-files" });
  const element = createSection("Coordinates",
    createRow(createFileButton("Load a file…", loadFile, { id: "control-file" }),
              createButton("Paste…", () => openImportDialog(store), { id: "control-paste" })),
    knownFiles, crsNote);
  const update = () => {
    const { crs, known_files: files } = store.state;
    crsNote.textContent = crs ? `CRS: ${crs.name}` : "A table of names and coordinates, or a gcp_list.txt with marks.";
    knownFiles.replaceChildren(...files.map(({ path, name, is_run_input: isRunInput }) =>
      createButton(`Load ${isRunInput ? "the run's " : ""}${name}`, () => store.importKnownFile(path), { title: path })));
  };
  return { element, update };
}
