// The explorer in a notebook, with a kernel behind it.

import { h } from "./dom.js";
import { mount } from "./explorer.js";
import { GONE, State } from "./state.js";

const FIRST_CALL = 700; // milliseconds until it calls a kernel that has not answered; see reopening.py
const SIGN_OF_LIFE = 5000; // milliseconds; the kernel stops sending to a browser that it does not hear from

/** @param {{model: Model, el: HTMLElement}} context */
function render({ model, el }) {
  /** @type {Map<string, {resolve: (answer: never) => void, reject: (error: Error) => void}>} */
  const waiting = new Map();
  const view = Math.random().toString(36).slice(2);
  /** @type {Host} */
  const host = {
    live: true,
    view,
    ask: (ask, given, background) =>
      new Promise((resolve, reject) => {
        const id = Math.random().toString(36).slice(2); // every view of this widget hears every answer
        waiting.set(id, { resolve, reject });
        try {
          model.send({ id, ask, with: given, background });
        } catch {
          lose();
        }
      }),
    share(trait, value) {
      if (!state.connected) return;
      model.set(trait, value);
      model.save_changes();
    },
  };
  function lose() {
    state.connect(false);
    for (const { reject } of waiting.values()) reject(new Error(GONE));
    waiting.clear();
  }

  const state = new State(host, JSON.parse(model.get("_scene")), model.get("off"), model.get("selected"));
  const explorer = mount(el, state);
  const picture = `.axon-picture-${state.scene.key}`;
  const hiding = h("style", "", `${picture}, .jp-OutputArea-child:has(${picture}) { display: none !important }`);
  // A grid's saved table stays until the live one is there.
  const hide = () =>
    (state.sheetSources.size || state.tally || !state.scene.aside) && !hiding.parentNode && el.append(hiding);
  state.on(["tally", "scene"], hide);
  hide();

  let calling = 0;
  /** @param {number} wait */
  const call = (wait) => {
    calling = setTimeout(() => {
      host.ask("hello", { view }).catch(() => {});
      if (state.connected) call(wait * 1.2);
    }, wait);
  };
  call(FIRST_CALL);

  let visible = false;
  let reported = 0;
  const report = () => {
    reported = Date.now();
    host.ask("sight", { view, visible }).catch(() => {}); // a closed session has no news to send
  };
  const sight = new IntersectionObserver((entries) => {
    if (visible === entries.at(-1)?.isIntersecting) return;
    visible = !visible;
    report();
  });
  sight.observe(explorer.root);

  /** @type {Record<string, (message: Message) => void>} */
  const listeners = {
    "change:_scene": () => {
      state.show(JSON.parse(model.get("_scene")));
      if (visible && Date.now() - reported > SIGN_OF_LIFE) report();
    },
    "comm:close": lose,
    // It fires for a restart and for a connection that is back. An answer tells them apart.
    comm_live_update: () => {
      lose();
      report();
    },
    "change:off": () => state.switchOff(model.get("off"), false),
    "change:selected": () => state.select(model.get("selected"), false),
    "msg:custom": ({ to = "", answer = "null", error, progress }) => {
      clearTimeout(calling);
      state.connect(true);
      if (progress !== undefined) state.progress(progress);
      else if (error === undefined) waiting.get(to)?.resolve(/** @type {never} */ (JSON.parse(answer)));
      else waiting.get(to)?.reject(new Error(error));
      waiting.delete(to);
    },
  };
  for (const [event, listener] of Object.entries(listeners)) model.on(event, listener);
  return () => {
    for (const [event, listener] of Object.entries(listeners)) model.off(event, listener);
    clearTimeout(calling);
    sight.disconnect();
    explorer.dispose();
    try {
      model.send({ ask: "sight", with: { view, visible: false } });
      model.send({ ask: "front", with: { view, grid: true } });
    } catch {
      // The view may be going because its kernel has gone.
    }
  };
}

export default { render };
