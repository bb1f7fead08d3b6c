// Undo, saving the control files, and the rerun with them.
import { getJson, postJson } from "../shell/api.js";
import { createButton, createElement, createField, createRow, downloadText } from "../shell/dom.js";
import { showMessage, showWarning } from "../shell/notifications.js";
import { rerun } from "../shell/rerun.js";
import { createLengthInput } from "./tables.js";

// Resolves to the files by their flag of `reconstruct`.
async function requestFiles(store, sendRequest) {
  await store.waitForPendingChanges();
  const { files, warnings } = await sendRequest("api/control/files");
  warnings.forEach(showWarning);
  if (Object.keys(files).length === 0) throw new Error("There are no marks to save yet.");
  return files;
}

async function saveFiles(store) {
  const files = await requestFiles(store, postJson);
  showMessage(`Saved ${Object.values(files).map(({ name }) => name).join(" and ")} in the output directory.`);
  return files;
}

// The recorded box is in the model's coordinates, which its first GCPs or scale bars replace.
async function isCropBoxInvalidated(store, files) {
  if (store.scene.crs) return false;
  const { command_line: commandLine } = await postJson("api/rerun/plan", { options: {} });
  return /--roi=[-\d]/.test(commandLine) && (Boolean(files.gcp) || !commandLine.includes("--scale-bars="));
}

async function saveAndRerun(store, accuracyInput) {
  if (!accuracyInput.reportValidity()) return;
  const files = await saveFiles(store);
  for (const { name, is_run_input: isRunInput, has_scale_bars: hasScaleBars } of store.state.known_files) {
    if (isRunInput && !files[hasScaleBars ? "scale-bars" : "gcp"]) showWarning(`The rerun omits ${name}, since the page has no marks for it.`);
  }
  const options = { gcp: files.gcp?.name ?? null, "scale-bars": files["scale-bars"]?.name ?? null };
  if (files.gcp) Object.assign(options, { rotate: null, up: null });  // The CRS defines the axes.
  if (await isCropBoxInvalidated(store, files)) {
    Object.assign(options, { roi: null, "roi-rotation": null });
    showWarning("The rerun omits the crop box, since the model gets new coordinates. Crop it again afterward.");
  }
  const accuracy = accuracyInput.valueAsNumber || store.state.project.gcp_stddev_m;
  if (accuracy) options["gcp-accuracy"] = String(accuracy);
  await rerun(options);
}

async function downloadFiles(store) {
  for (const { name, content } of Object.values(await requestFiles(store, getJson))) downloadText(name, content);
}

export function createSaveBar(store) {
  const undoButton = createButton("Undo", () => store.undo(), { id: "control-undo", title: "Ctrl+Z" });
  const redoButton = createButton("Redo", () => store.redo(), { title: "Ctrl+Shift+Z" });
  const accuracyInput = createLengthInput({ id: "control-accuracy" });
  const accuracyField = Object.assign(createField("GCP accuracy, m", accuracyInput),
                                      { title: "The horizontal standard deviation of the coordinates, for the rerun" });
  const saveButtons = [
    createButton("Download", () => downloadFiles(store)),
    createButton("Save", () => saveFiles(store), { id: "control-save", title: "Writes gcp_list.txt and scale_bars.txt" }),
    createButton("Save and rerun…", () => saveAndRerun(store, accuracyInput), { id: "control-rerun", className: "primary" }),
  ];
  const update = () => {
    const statedAccuracy = store.state.project.gcp_stddev_m;
    accuracyField.hidden = !store.state.crs;
    accuracyInput.placeholder = statedAccuracy ? `As in the list: ${statedAccuracy.toPrecision(2)}` : "As in the last run; default 0.02";
    undoButton.disabled = !store.canUndo;
    redoButton.disabled = !store.canRedo;
    for (const button of saveButtons) button.disabled = store.points.every(({ marks }) => marks.length === 0);
  };
  const element = createElement("footer", { className: "save-bar stack" }, accuracyField, createRow(undoButton, redoButton, saveButtons));
  return { element, update };
}
