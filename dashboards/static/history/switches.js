// Each camera's lasting switches: whether it is paused, and whether its events are sent.

import { api, h, setText } from "../dom.js";

const SWITCHES = { paused: "Pause", notify: "Notify" };

export class SwitchList {
  #page;
  #only;
  #drawn = "";
  #rows = h("tbody");
  #problem = h("p", { class: "problem", role: "alert" });

  /** With `only`, a function of a camera's name, it lists just those cameras. */
  constructor(page, only = () => true) {
    [this.#page, this.#only] = [page, only];
    const heads = ["Camera", ...Object.values(SWITCHES)].map((label) => h("th", { scope: "col" }, label));
    this.element = h("section", { class: "card camera-switches" },
      h("table", {}, h("thead", {}, h("tr", {}, heads)), this.#rows), this.#problem);
  }

  async refresh() {
    const cameras = Object.entries(await api("api/switches")).filter(([name]) => this.#only(name));
    if (JSON.stringify(cameras) === this.#drawn) return;
    this.#drawn = JSON.stringify(cameras);
    this.#rows.replaceChildren(...cameras.map(([name, state]) =>
      h("tr", {}, h("td", {}, name), Object.entries(SWITCHES).map(([key, label]) =>
        h("td", {}, h("input", {
          type: "checkbox", role: "switch", "aria-label": `${label} ${name}`, checked: state[key],
          disabled: !this.#page.admin, onchange: ({ target }) => this.#set(name, key, target),
        }))))));
  }

  async #set(name, key, box) {
    try {
      await api(`api/cameras/${encodeURIComponent(name)}/switches`, { method: "PATCH", body: { [key]: box.checked } });
      setText(this.#problem, "");
      this.#drawn = "";
    } catch (error) {
      box.checked = !box.checked;
      setText(this.#problem, error.message);
    }
  }
}
