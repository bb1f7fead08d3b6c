// The Control tab: marks control points and scale bars in the images.
import { createElement, createPropertyList, createSection } from "../shell/dom.js";
import { toggleCheckpoint } from "./edits.js";
import { ImageGrid } from "./image_grid.js";
import { createListSection } from "./list_section.js";
import { createPointsSection } from "./points_section.js";
import { attachToRunningDetection } from "./proposals.js";
import { createSaveBar } from "./save_bar.js";
import { createScaleBarsSection } from "./scale_bars_section.js";
import { ControlStore } from "./store.js";

const SHORTCUTS = [
  ["Click, drag, wheel", "Mark, pan, zoom"], ["↑ ↓", "Previous or next point"], ["← →, Page Up, Page Down", "Other images"],
  ["Shift + arrow", "Move the mark"], ["Delete", "Remove the mark"], ["Enter", "Accept the proposal"],
  ["F, W", "Enlarge, whole image"], ["+ −", "Zoom all images"], ["C", "Checkpoint or GCP"],
];

function createKeyHandler(store, grid) {
  const nudge = (direction) => () => grid.activeCard?.nudgeMark(direction);
  const actions = new Map(Object.entries({
    arrowup: () => store.selectPoint((index) => index - 1),
    arrowdown: () => store.selectPoint((index) => index + 1),
    arrowleft: () => grid.selectNextImage(-1),
    arrowright: () => grid.selectNextImage(1),
    "shift+arrowup": nudge([0, -1]),
    "shift+arrowdown": nudge([0, 1]),
    "shift+arrowleft": nudge([-1, 0]),
    "shift+arrowright": nudge([1, 0]),
    pageup: () => grid.turnPage(-1),
    pagedown: () => grid.turnPage(1),
    delete: () => grid.activeCard?.removeMark(),
    backspace: () => grid.activeCard?.removeMark(),
    enter: () => grid.activeCard?.acceptProposal(),
    escape: () => grid.setEnlarged(false),
    f: () => grid.setEnlarged(),
    w: () => grid.activeCard?.toggleWholeImage(),
    c: () => store.selectedPoint && store.editProject((_, point) => toggleCheckpoint(point)),
    "+": () => grid.zoomBy(2),
    "=": () => grid.zoomBy(2),
    "-": () => grid.zoomBy(0.5),
    "ctrl+z": () => store.undo(),
    "ctrl+shift+z": () => store.redo(),
    "ctrl+y": () => store.redo(),
  }));
  return (event) => {
    const isForElement = event.target.matches(event.key === "Enter" ? "input, button, summary, a" : "input:not([type=checkbox])");
    if (!store.state || event.altKey || isForElement || document.querySelector("dialog[open]")) return;
    const prefix = event.ctrlKey || event.metaKey ? "ctrl+" : "";
    const key = event.key.toLowerCase();
    const action = (event.shiftKey && actions.get(`${prefix}shift+${key}`)) || actions.get(prefix + key);
    if (!action) return;
    event.preventDefault();
    action();
  };
}

export function createView({ sidebar, stage }) {
  let shownIndex = -1;
  const store = new ControlStore(() => {
    for (const part of [...sections, saveBar, grid]) part.update();
    if (shownIndex !== store.selectedIndex) sidebar.querySelector("tr[aria-selected=true]")?.scrollIntoView({ block: "nearest" });
    shownIndex = store.selectedIndex;
  });
  const sections = [createListSection(store), createPointsSection(store), createScaleBarsSection(store)];
  const saveBar = createSaveBar(store);
  const grid = new ImageGrid(store, stage);
  sidebar.append(createElement("div", { className: "sections" }, sections.map(({ element }) => element),
                               Object.assign(createSection("Keys", createPropertyList(SHORTCUTS)), { open: false })),
                 saveBar.element);
  // Otherwise Enter would press the last clicked button again.
  for (const element of [sidebar, stage]) {
    element.addEventListener("click", ({ target, detail }) => detail > 0 && target.closest("button")?.blur());
  }
  const handleKey = createKeyHandler(store, grid);
  return {
    async setResults() {
      await store.reload();
      attachToRunningDetection(store);
    },
    show: () => addEventListener("keydown", handleKey),
    hide: () => removeEventListener("keydown", handleKey),
  };
}
