// The dialog that shows the command of a rerun, starts it and follows its progress.
import { getJson, postJson } from "./api.js";
import { createButton, createCommandNodes, createElement, createField, createNote, createSelect } from "./dom.js";
import { showMessage } from "./notifications.js";

const POLL_INTERVAL_MS = 400;
const PHASES = [
  ["sparse", "Cameras"],
  ["depth", "Depth maps"],
  ["cloud", "Point cloud"],
  ["mesh", "Mesh"],
  ["texture", "Textured model"],
  ["maps", "All results"],
];
const STATE_TITLES = { succeeded: "Finished", failed: "The run failed", cancelled: "The run was cancelled" };

let onCompletion = async () => {};

// `handler` reloads the results after each run.
export function setRerunCompletionHandler(handler) {
  onCompletion = handler;
}

function openDialog() {
  const dialog = createElement("dialog", { id: "rerun-dialog" });
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

const createFooter = (...buttons) => createElement("footer", {}, buttons);

function createCommandBlock(commandLine) {
  const copy = () => navigator.clipboard.writeText(commandLine).then(() => showMessage("Copied the command."));
  return createElement(
    "div",
    { className: "command" },
    createElement("code", { id: "rerun-command" }, createCommandNodes(commandLine)),
    createButton("Copy", copy),
  );
}

// Resolves to the confirmed options, or to null if the dialog is closed.
function confirmCommand(dialog, initialOptions, initialPlan) {
  return new Promise((resolve) => {
    const render = (options, plan) => {
      const selectPhase = async ({ target }) => {
        const changedOptions = { ...options, until: target.value };
        render(changedOptions, await postJson("api/rerun/plan", { options: changedOptions }));
      };
      dialog.replaceChildren(
        createElement(
          "div",
          { className: "dialog-body" },
          createElement("h2", {}, "Rerun the reconstruction"),
          createNote("The new results replace the current ones. Cached steps are not repeated."),
          !plan.has_all_options &&
            createElement(
              "p",
              { className: "callout warning" },
              "This directory records only some options of its run. Check that the command has all that you need.",
            ),
          createField(
            "Run until",
            createSelect(PHASES, { id: "rerun-until", value: plan.until, onchange: selectPhase }),
          ),
          createCommandBlock(plan.command_line),
          plan.error && createElement("p", { className: "callout error" }, plan.error),
          createFooter(
            createButton("Cancel", () => dialog.close()),
            createButton("Run", () => resolve(options), {
              id: "rerun-start",
              className: "primary",
              disabled: Boolean(plan.error),
            }),
          ),
        ),
      );
    };
    dialog.addEventListener("close", () => resolve(null));
    render(initialOptions, initialPlan);
  });
}

function createSummaryCallout({ verdict, registered_image_count: registeredCount, image_count: imageCount }) {
  return createElement(
    "div",
    { className: `callout ${verdict?.level ?? "warning"}` },
    `Registered ${registeredCount} of ${imageCount} images.${verdict ? ` The verdict is ${verdict.level}.` : ""}`,
    (verdict?.findings ?? []).map(({ message }) => createElement("p", {}, message)),
  );
}

// Resolves to the summary event, or to null unless the run succeeds.
async function followRun(dialog, initialStatus) {
  let status = initialStatus;
  const title = createElement("h2", {}, "Running");
  const stageLabel = createNote("Starting");
  const progressBar = createElement("progress");
  const log = createElement("pre", { className: "log" });
  const footer = createFooter(
    createButton("Cancel the run", () => postJson("api/rerun/cancel"), { id: "rerun-cancel" }),
  );
  dialog.replaceChildren(
    createElement(
      "div",
      { className: "dialog-body" },
      title,
      createCommandBlock(status.command_line),
      stageLabel,
      progressBar,
      log,
      footer,
    ),
  );
  dialog.setAttribute("closedby", "none");
  dialog.oncancel = (event) => event.preventDefault();
  try {
    for (;;) {
      const { stage, task_count: taskCount, completed_task_count: completedCount } = status.progress ?? {};
      if (stage) stageLabel.textContent = taskCount > 1 ? `${stage}: ${completedCount} of ${taskCount}` : stage;
      if (taskCount > 1) progressBar.value = completedCount / taskCount;
      else progressBar.removeAttribute("value");
      const logText = status.log.join("\n");
      if (log.textContent !== logText) Object.assign(log, { textContent: logText }).scrollTop = log.scrollHeight;
      if (status.state !== "running") break;
      await new Promise((resolve) => setTimeout(resolve, POLL_INTERVAL_MS));
      status = await getJson("api/rerun");
    }
    title.textContent = STATE_TITLES[status.state];
    stageLabel.remove();
    progressBar.replaceWith(
      status.summary ? createSummaryCallout(status.summary) : "",
      status.error ? createElement("p", { className: "callout error" }, status.error) : "",
    );
    await onCompletion();
  } finally {
    footer.replaceChildren(createButton("Close", () => dialog.close(), { id: "rerun-close", className: "primary" }));
    dialog.removeAttribute("closedby");
    dialog.oncancel = null;
    dialog.dataset.state = status.state;
  }
  return status.state === "succeeded" ? status.summary : null;
}

// Shows the recorded command with `options` changed, and runs it if the user confirms. `options` maps a flag of
// `reconstruct`, without its dashes, to a string, or to null to remove it. A path is relative to the output directory.
// Resolves, after the views have received the new results, to the summary event, or to null if there is none.
export async function rerun(options = {}) {
  const plan = await postJson("api/rerun/plan", { options });
  const dialog = openDialog();
  const confirmedOptions = await confirmCommand(dialog, options, plan);
  if (!confirmedOptions) return null;
  const status = await postJson("api/rerun", { options: confirmedOptions }).catch((error) => {
    dialog.close();
    throw error;
  });
  return followRun(dialog, status);
}

// Follows a run that was started before the page was loaded.
export async function attachToRunningRerun() {
  const status = await getJson("api/rerun");
  if (status.state === "running") await followRun(openDialog(), status);
}
