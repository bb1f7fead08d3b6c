// The dialog that follows the detection of targets.
import { getJson, postJson } from "../shell/api.js";
import { createButton, createElement, createNote } from "../shell/dom.js";
import { showMessage, showWarning } from "../shell/notifications.js";

const POLL_INTERVAL_MS = 300;

async function followDetection(store, initialStatus) {
  let status = initialStatus;
  const stageLabel = createNote("Starting");
  const progressBar = createElement("progress");
  const cancel = () => postJson("api/control/proposal/cancel");
  const dialog = createElement("dialog", { id: "control-detection", oncancel: cancel },
    createElement("div", { className: "dialog-body" }, createElement("h2", {}, "Detecting targets"), stageLabel, progressBar,
                  createElement("footer", {}, createButton("Cancel", cancel))));
  document.body.append(dialog);
  dialog.showModal();
  try {
    while (status.is_running) {
      if (status.task_count > 0) {
        stageLabel.textContent = `${status.stage}: ${status.completed_task_count} of ${status.task_count}`;
        progressBar.value = status.completed_task_count / status.task_count;
      }
      await new Promise((resolve) => setTimeout(resolve, POLL_INTERVAL_MS));
      status = await getJson("api/control/proposal");
    }
    await store.reload();
  } finally {
    dialog.remove();
  }
  const remedy = store.state.evaluation.fit === "none" ? " Marking two points in two images each helps to identify the others." : "";
  if (status.error) showWarning(`No marks were proposed: ${status.error}.${remedy}`);
  else showMessage(status.proposal_count > 0 ? `Proposed ${status.proposal_count} marks.` : "Found no further targets.");
  if (status.proposal_count > 0) await store.selectPoint(() => store.points.findIndex(({ proposals }) => proposals.length > 0));
}

export async function proposeMarks(store) {
  await store.waitForPendingChanges();
  await followDetection(store, await postJson("api/control/proposal"));
}

// Follows a detection that was started before the page was loaded.
export async function attachToRunningDetection(store) {
  const status = await getJson("api/control/proposal");
  if (status.is_running) await followDetection(store, status);
}
