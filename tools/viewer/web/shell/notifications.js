// Transient messages. An unhandled rejection, such as that of a failed request, is shown as an error.
import { createButton, createElement } from "./dom.js";

function showNotification(className, text, durationMs) {
  const container = document.getElementById("notifications");
  [...container.children].find((other) => other.firstChild.textContent === text)?.remove();
  const element = createElement(
    "div",
    { className: `notification ${className}` },
    createElement("span", {}, text),
    createButton("×", () => element.remove(), { className: "icon", ariaLabel: "Dismiss" }),
  );
  container.append(element);
  setTimeout(() => element.remove(), durationMs);
}

export const showMessage = (text) => showNotification("info", text, 5000);

export const showWarning = (text) => showNotification("warning", text, 20000);

export function showError(error) {
  if (error?.name !== "AbortError") showNotification("error", error?.message ?? String(error), 30000);
}
