// The tabs and the header.
//
// A view's module exports `createView({ sidebar, stage })`, which fills those two elements and returns an object with:
//   setResults(results)  Called with the response of api/results, at first and after each rerun.
//   show(), hide()       Optional; called when its tab is selected or deselected.
import { getJson, prefetchBuffer } from "./shell/api.js";
import { createButton, createElement } from "./shell/dom.js";
import { showError } from "./shell/notifications.js";
import { attachToRunningRerun, rerun, setRerunCompletionHandler } from "./shell/rerun.js";

const tabs = [
  { id: "scene", label: "3D", modulePath: "./scene/view.js" },
  { id: "map", label: "Map", modulePath: "./map/view.js", isAvailable: ({ rasters }) => rasters.length > 0 },
  { id: "control", label: "Control", modulePath: "./control/view.js" },
];
let results = null;
let selectedTab = null;

async function loadView(tab) {
  const sidebar = createElement("aside", { className: "sidebar" });
  const stage = createElement("div", { className: "stage" });
  tab.element.append(sidebar, stage);
  const { createView } = await import(tab.modulePath);
  return createView({ sidebar, stage });
}

// A hidden view receives new results only when it is shown, since it needs its size.
async function selectTab(tab) {
  if (selectedTab !== tab) selectedTab?.view?.hide?.();
  selectedTab = tab;
  history.replaceState(null, "", `#${tab.id}`);
  for (const other of tabs) {
    other.element.hidden = other !== tab;
    other.button.ariaSelected = other === tab;
  }
  tab.view = await (tab.viewPromise ??= loadView(tab));
  if (selectedTab !== tab) return;
  tab.view.show?.();
  if (tab.results === results) return;
  tab.results = results;
  await tab.view.setResults(results);
}

async function loadResults() {
  results = await getJson("api/results");
  document.title = `${results.name} – Relievo`;
  Object.assign(document.getElementById("title"), { textContent: results.name, title: results.output_directory });
  Object.assign(document.getElementById("verdict"), {
    textContent: results.verdict,
    className: `badge ${results.verdict}`,
    hidden: !results.verdict,
    title: "The report's verdict",
  });
  document.getElementById("report").hidden = !results.has_report;
  for (const tab of tabs) tab.button.hidden = tab.isAvailable?.(results) === false;
  await selectTab(tabs.find((tab) => location.hash === `#${tab.id}` && !tab.button.hidden) ?? tabs[0]);
}

addEventListener("unhandledrejection", (event) => showError(event.reason));
for (const tab of tabs) {
  tab.button = createButton(tab.label, () => selectTab(tab), { id: `tab-${tab.id}`, role: "tab", hidden: true });
  tab.element = createElement("div", { id: `view-${tab.id}`, className: "view", hidden: true });
  document.getElementById("tabs").append(tab.button);
  document.getElementById("views").append(tab.element);
}
document.getElementById("rerun").onclick = () => rerun();
setRerunCompletionHandler(loadResults);
loadResults();
// The browser prepares the 3D view while the server reads the results and the preview.
if (!tabs.slice(1).some((tab) => location.hash === `#${tab.id}`)) {
  prefetchBuffer("api/preview");
  tabs[0].viewPromise = loadView(tabs[0]);
}
attachToRunningRerun();
