// Builds elements. Strings become text nodes; the page never parses text as HTML.

const isRendered = (child) => child !== null && child !== undefined && child !== false;

// `properties` are assigned to the element. Children may be arrays; null and false are omitted.
export function createElement(tag, properties = {}, ...children) {
  const element = document.createElement(tag);
  element.append(...children.flat().filter(isRendered));
  return Object.assign(element, properties);
}

export function createSvgElement(tag, attributes = {}, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.flat().filter(isRendered));
  return element;
}

export function createButton(label, onclick, properties = {}) {
  return createElement("button", { type: "button", onclick, ...properties }, label);
}

// A button that opens the file dialog, and calls `onFile` with the selected File.
export function createFileButton(label, onFile, inputProperties = {}) {
  const input = createElement("input", { type: "file", hidden: true, ...inputProperties });
  input.onchange = () => {
    const [file] = input.files;
    input.value = "";
    if (file) onFile(file);
  };
  return createElement(
    "span",
    { className: "file-button" },
    createButton(label, () => input.click()),
    input,
  );
}

// `choices` is an array of [value, label].
export function createSelect(choices, properties = {}) {
  return createElement(
    "select",
    properties,
    choices.map(([value, label]) => new Option(label, value)),
  );
}

export function createCheckbox(label, properties = {}) {
  return createElement(
    "label",
    { className: "checkbox" },
    createElement("input", { type: "checkbox", ...properties }),
    label,
  );
}

export function createField(label, ...controls) {
  return createElement("label", { className: "field" }, createElement("span", {}, label), ...controls);
}

export const createRow = (...children) => createElement("div", { className: "row" }, ...children);

export const createNote = (text) => createElement("p", { className: "note" }, text);

// A collapsible section of a sidebar.
export function createSection(title, ...children) {
  return createElement(
    "details",
    { className: "section", open: true },
    createElement("summary", {}, title),
    createElement("div", { className: "section-body" }, ...children),
  );
}

// `entries` is an array of [name, value].
export function createPropertyList(entries) {
  return createElement(
    "dl",
    { className: "properties" },
    entries.flatMap(([name, value]) => [createElement("dt", {}, name), createElement("dd", {}, value)]),
  );
}

// Returns the nodes of a command line. A line break after the dashes of a flag would be misleading.
export function createCommandNodes(text) {
  return text
    .split(/( )(?=--)/)
    .map((part) => (part.startsWith("--") ? createElement("span", { className: "flag" }, part) : part));
}

// Lets the browser save `text` as a download.
export function downloadText(fileName, text) {
  const href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  createElement("a", { href, download: fileName }).click();
  URL.revokeObjectURL(href);
}
