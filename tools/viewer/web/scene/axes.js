// The indicator of the coordinate axes, in the corner of the 3D view.
import { createSvgElement } from "../shell/dom.js";
import { Vector3 } from "./three.js";

const AXIS_LENGTH_PX = 24;
const MARGIN_PX = 48;

export function paintAxes({ camera, height }, axisNames) {
  return axisNames.flatMap((name, axis) => {
    const direction = new Vector3().setComponent(axis, 1).transformDirection(camera.matrixWorldInverse);
    const getPixel = (lengthPx) => [MARGIN_PX + lengthPx * direction.x, height - MARGIN_PX - lengthPx * direction.y];
    const [x, y] = getPixel(AXIS_LENGTH_PX + 10);
    return [
      createSvgElement("path", { class: `line axis-${axis}`, d: `M${getPixel(0)}L${getPixel(AXIS_LENGTH_PX)}` }),
      createSvgElement("text", { class: `label axis-name axis-${axis}`, x, y: y + 4 }, name),
    ];
  });
}
