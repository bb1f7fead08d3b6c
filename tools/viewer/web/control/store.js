// The project that is being marked, as the server last stored it, and the selected point.
import { getJson, postBlob, postJson } from "../shell/api.js";
import { showWarning } from "../shell/notifications.js";

export const isEndpoint = (point) => point.role === "scale_bar_end";

const isSamePoint = (a, b) => a.label === b?.label && isEndpoint(a) === isEndpoint(b);

export class ControlStore {
  scene = { images: [], crs: null };
  // The response of api/control/project.
  state = null;
  selectedIndex = -1;
  // The predictions of the selected point.
  views = [];
  #undoStack = [];
  #redoStack = [];
  #queue = Promise.resolve();
  #onChange;

  constructor(onChange) {
    this.#onChange = onChange;
  }

  get points() { return this.state?.project.points ?? []; }
  get selectedPoint() { return this.points[this.selectedIndex]; }
  get canUndo() { return this.#undoStack.length > 0; }
  get canRedo() { return this.#redoStack.length > 0; }

  reload() {
    return this.#enqueue(async () => {
      this.scene = await getJson("api/control/scene");
      await this.#setState(await getJson("api/control/project"));
    });
  }

  // `getIndex` receives the selected index, after any pending changes.
  selectPoint(getIndex) {
    return this.#enqueue(() => this.#setState({ ...this.state, warnings: [] }, this.points[getIndex(this.selectedIndex)]));
  }

  // `modify` changes a copy of the project. It also receives the copy of the selected point.
  editProject(modify) {
    return this.#commit(this.#undoStack, (revision) => {
      const project = structuredClone(this.state.project);
      modify(project, project.points[this.selectedIndex]);
      return postJson("api/control/project", project, { revision });
    });
  }

  importList(blob, parameters) {
    return this.#commit(this.#undoStack, (revision) => postBlob("api/control/import", blob, { ...parameters, revision }));
  }

  importKnownFile(path) {
    return this.#commit(this.#undoStack, (revision) => postJson("api/control/import-known", {}, { path, revision }));
  }

  undo() { return this.#restoreProject(this.#undoStack, this.#redoStack); }
  redo() { return this.#restoreProject(this.#redoStack, this.#undoStack); }

  // Runs `task` after the pending changes, so that none is based on an outdated revision.
  #enqueue(task) {
    const result = this.#queue.then(task);
    this.#queue = result.catch(() => {});
    return result;
  }

  waitForPendingChanges() { return this.#queue; }

  #restoreProject(source, history) {
    return this.#commit(history, async (revision) => {
      if (source.length === 0) return null;
      const state = await postJson("api/control/project", source.at(-1), { revision });
      source.pop();  // A failed request keeps the step.
      return state;
    }, true);
  }

  // Pushes the project that `send` replaces onto `history`.
  #commit(history, send, keepsRedoStack = false) {
    return this.#enqueue(async () => {
      let state;
      try {
        state = await send(this.state.revision);
      } catch (error) {
        await this.#setState(await getJson("api/control/project"));
        throw error;
      }
      if (!state) return;
      history.push(this.state.project);
      if (!keepsRedoStack) this.#redoStack.length = 0;
      await this.#setState(state);
    });
  }

  async #setState(state, point = this.selectedPoint) {
    const { points } = state.project;
    let index = points.findIndex((candidate) => isSamePoint(candidate, point));
    if (index < 0) index = Math.min(Math.max(this.selectedIndex, 0), points.length - 1);
    const views = index < 0 ? [] : await getJson("api/control/views", { point: index });
    Object.assign(this, { state, selectedIndex: index, views });
    state.warnings.forEach(showWarning);
    this.#onChange();
  }
}
