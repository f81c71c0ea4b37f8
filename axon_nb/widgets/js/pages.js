// A cited passage on a picture of its page.

import { button, fill, h, put } from "./dom.js";
import { messageOf } from "./forms.js";

/** @import { State } from "./state.js" */

/** @param {number} share */
function percent(share) {
  return `${100 * share}%`;
}

const WIDEST = 820; // pixels of a page whose passage is short
const MARGIN = 10;

/** It opens on the passage, as large as shows its sentences whole. @param {PagePicture} picture @param {string} description */
function sheet({ image, areas, around }, description) {
  const marks = areas.map(({ left, top, right, bottom }) => {
    const mark = h("div", "ax-page-mark");
    const [width, height] = [right - left, bottom - top].map(percent);
    Object.assign(mark.style, { left: percent(left), top: percent(top), width, height });
    return mark;
  });
  const picture = h("img", { src: image, alt: description });
  const paper = h("div", "ax-sheet", picture, marks);
  const frame = h("div", { class: "ax-page", tabindex: "0" }, paper);
  const aim = () => {
    if (!around || !frame.clientWidth) return;
    const { left, top, right, bottom } = around;
    const fitting = Math.min(WIDEST, (frame.clientWidth - 2 * MARGIN) / (right - left));
    frame.style.setProperty("--paper-width", `${fitting}px`);
    const { offsetWidth: width, offsetHeight: height } = paper;
    frame.style.setProperty("--lines", `${(bottom - top) * height}px`);
    const spare = frame.clientHeight - (bottom - top) * height;
    const from = spare > 0 ? top * height - spare / 2 : (areas[0]?.top ?? top) * height - 40;
    frame.scrollTo(((left + right) * width - frame.clientWidth) / 2, from);
  };
  picture.addEventListener("load", aim);
  const whole = button(
    "Whole page",
    () => {
      put(whole, "aria-pressed", String(frame.toggleAttribute("data-whole")));
      aim();
    },
    "quiet",
  );
  return [frame, h("div", "ax-buttons", whole), !marks.length && h("div", "ax-muted", "Its place was not kept.")];
}

/** A button for each page that a passage runs over. @param {State} state @param {Passage} passage
 * @param {boolean} open whether the first page shows at once */
export function pagePictures(state, { source, version, start, end, pages }, open) {
  return pages.map((page, at) => {
    const slot = h("div", { class: "ax-page-slot", "data-home": true, tabindex: -1 });
    const show = async () => {
      try {
        const picture = await state.host.ask("page", { source, version, start, end, page });
        fill(slot, sheet(picture, `Page ${page} of ${source}, with the passage marked`));
      } catch (error) {
        fill(slot, h("div", "ax-muted ax-wrap", messageOf(error)));
      }
    };
    fill(slot, button(`Show page ${page}`, show, "quiet"));
    if (open && at === 0) show();
    return slot;
  });
}
