// Turns each figure that waves.py wrote into a waveform with zoom and a cursor.
// Names and values reach the page only as text nodes.
"use strict";

const HEADER = 40; // heights, in pixels
const ROW = 26;
const LETTER = 7.3; // widths
const WIDEST_CYCLE = 320;
const ZOOM_STEP = 1.5;
const HELP =
  "A column holds the values that one cycle sampled. Red is the failing cycle, and yellow what led to it. " +
  "Click or use ← → for the cursor, + − or Ctrl and the wheel to zoom, and drag to pan.";

function element(name, className, ...children) {
  const made = document.createElement(name);
  made.className = className;
  made.append(...children);
  return made;
}

function shape(name, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, value);
  made.append(...children);
  return made;
}

const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
const longest = (texts) => Math.max(1, ...texts.map((text) => text.length));
const valueAt = (row, column) => row.changes.findLast(([start]) => start <= column)[1];
const valuesOf = (row) => row.changes.map(([, value]) => value);

class Waves {
  constructor(figure) {
    this.data = JSON.parse(figure.dataset.waves);
    this.columns = this.data.cycles.length;
    this.cursor = this.data.failing;
    this.scale = null; // pixels to a cycle, once the figure is visible and has a width
    this.build(figure);
    this.listen();
    new ResizeObserver(() => this.resized()).observe(this.scroller);
  }

  build(figure) {
    this.values = this.data.rows.map((row) => {
      const value = element("span", "value");
      value.style.width = `${longest(valuesOf(row)) + 1}ch`;
      return value;
    });
    const names = this.data.rows.map((row, place) =>
      element("div", row.isCulprit ? "culprit" : "", element("span", "name", row.label), this.values[place]),
    );
    this.height = HEADER + ROW * names.length;
    this.svg = shape("svg", { height: this.height });
    this.track = element("div", "track", this.svg);
    this.scroller = element("div", "scroller", this.track);
    this.scroller.tabIndex = 0;
    this.readout = element("output", "");
    const controls = element(
      "div",
      "controls",
      this.button("+", "Zoom in", () => this.zoomAtCursor(ZOOM_STEP)),
      this.button("−", "Zoom out", () => this.zoomAtCursor(1 / ZOOM_STEP)),
      this.button("Fit", "Fit every cycle", () => this.zoom(0, 0)),
      this.button("Failure", "Go to the failing cycle", () => this.home()),
      this.readout,
    );
    const pane = element("div", "pane", element("div", "names", ...names), this.scroller);
    figure.querySelector(".still").replaceWith(controls, pane);
    figure.append(element("figcaption", "", HELP));
  }

  button(text, title, action) {
    const button = element("button", "", text);
    button.title = button.ariaLabel = title;
    button.addEventListener("click", () => {
      action();
      this.scroller.focus({ preventScroll: true });
    });
    return button;
  }

  listen() {
    const keys = {
      ArrowLeft: () => this.moveCursor(this.cursor - 1),
      ArrowRight: () => this.moveCursor(this.cursor + 1),
      "+": () => this.zoomAtCursor(ZOOM_STEP),
      "=": () => this.zoomAtCursor(ZOOM_STEP),
      "-": () => this.zoomAtCursor(1 / ZOOM_STEP),
    };
    const offset = (event) => event.clientX - this.scroller.getBoundingClientRect().left;
    this.scroller.addEventListener("scroll", () => this.draw());
    this.scroller.addEventListener("keydown", (event) => {
      if (!keys[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      keys[event.key]();
    });
    this.scroller.addEventListener("wheel", (event) => {
      if (!event.ctrlKey && !event.metaKey) return; // a plain wheel still scrolls the page
      event.preventDefault();
      this.zoom(this.scale * ZOOM_STEP ** clamp(-event.deltaY / 100, -1, 1), offset(event));
    });
    let press = null;
    this.track.addEventListener("pointerdown", (event) => {
      press = { x: event.clientX, left: this.scroller.scrollLeft, isDrag: false };
      this.track.setPointerCapture(event.pointerId);
    });
    this.track.addEventListener("pointermove", (event) => {
      if (!press || !event.buttons) return;
      press.isDrag ||= Math.abs(event.clientX - press.x) > 4;
      if (press.isDrag) this.scroller.scrollLeft = press.left + press.x - event.clientX;
    });
    this.track.addEventListener("pointerup", (event) => {
      if (press && !press.isDrag) this.moveCursor(Math.floor((press.left + offset(event)) / this.scale));
      press = null;
    });
  }

  get width() {
    return this.scroller.clientWidth;
  }

  x(column) {
    return column * this.scale - this.scroller.scrollLeft;
  }

  resized() {
    if (!this.width) return;
    if (this.scale === null) this.home();
    else this.zoom(this.scale, 0);
  }

  // Wide enough to read the values that the rule judged.
  home() {
    const telling = this.data.rows.filter((row) => row.isCulprit || row.kind === "text");
    const texts = (telling.length ? telling : this.data.rows).flatMap(valuesOf);
    this.setScale(clamp(LETTER * longest(texts) + 16, 48, 130));
    this.cursor = this.data.failing;
    this.scroller.scrollLeft = (this.cursor + 0.5) * this.scale - 0.62 * this.width;
    this.draw();
  }

  setScale(scale) {
    this.scale = clamp(scale, this.width / this.columns, WIDEST_CYCLE);
    this.track.style.width = `${Math.floor(this.scale * this.columns)}px`;
    this.svg.setAttribute("width", this.width);
  }

  // What lies `anchor` pixels from the left stays there.
  zoom(scale, anchor) {
    const column = (this.scroller.scrollLeft + anchor) / this.scale;
    this.setScale(scale);
    this.scroller.scrollLeft = column * this.scale - anchor;
    this.draw();
  }

  zoomAtCursor(factor) {
    const x = this.x(this.cursor + 0.5);
    this.zoom(this.scale * factor, x >= 0 && x <= this.width ? x : this.width / 2);
  }

  moveCursor(column) {
    this.cursor = clamp(column, 0, this.columns - 1);
    this.scroller.scrollLeft += Math.min(0, this.x(this.cursor)) + Math.max(0, this.x(this.cursor + 1) - this.width);
    this.draw();
  }

  draw() {
    const { rows, began, failing, folds, moments } = this.data;
    this.svg.replaceChildren(
      this.band("attempt", began, failing),
      this.band("failing", failing, failing + 1),
      ...this.axis(),
      ...rows.flatMap((row, place) => [...this.row(row, HEADER + ROW * place)]),
      ...folds.map((column) => this.fold(column)),
      this.band("cursor", this.cursor, this.cursor + 1),
    );
    rows.forEach((row, place) => {
      this.values[place].textContent = this.values[place].title = valueAt(row, this.cursor);
    });
    this.readout.textContent = moments[this.cursor] + (this.cursor === failing ? ", the failing cycle" : "");
  }

  band(kind, start, stop) {
    const width = (stop - start) * this.scale;
    return shape("rect", { class: kind, x: this.x(start), y: 1, width, height: this.height - 2 });
  }

  upright(kind, column, top) {
    return shape("line", { class: kind, x1: this.x(column), x2: this.x(column), y1: top, y2: this.height });
  }

  fold(column) {
    const line = this.upright("fold", column, 0);
    const { cycles } = this.data;
    line.append(shape("title", {}, `The cycles between ${cycles[column - 1]} and ${cycles[column]} are left out`));
    return line;
  }

  // Labels are counted from the failing cycle, so that it always has one.
  *axis() {
    const { cycles, times, failing } = this.data;
    const every = Math.ceil((0.92 * LETTER * longest([...cycles, ...times]) + 6) / this.scale);
    for (let column = 0; column < this.columns; column++) {
      if (this.x(column + 1) < 0 || this.x(column) > this.width) continue;
      if (this.scale >= 8) yield this.upright("grid", column, HEADER - 4);
      if ((column - failing) % every) continue;
      const label = { class: column === failing ? "axis at-fault" : "axis", x: this.x(column + 0.5) };
      yield shape("text", { ...label, y: 12 }, cycles[column]);
      yield shape("text", { ...label, y: 27 }, times[column]);
    }
  }

  *row({ kind, changes }, top) {
    const [high, low] = [top + 5, top + ROW - 5];
    for (const [place, [start, value]] of changes.entries()) {
      const [left, right] = [this.x(start), this.x(changes[place + 1]?.[0] ?? this.columns)];
      if (right < 0 || left > this.width) continue;
      const isUnknown = kind !== "text" && /[xz]/i.test(value);
      if (kind !== "bit" || isUnknown) {
        yield* this.word(value, isUnknown, left, right, high, low);
        continue;
      }
      const [y, other] = value === "1" ? [high, low] : [low, high];
      if (value === "1") yield shape("rect", { class: "high", x: left, y, width: right - left, height: low - high });
      yield shape("path", { class: "level", d: `M${left},${place ? other : y} V${y} H${right}` });
    }
  }

  // The value is written in the middle of the part that is in view.
  *word(value, isUnknown, left, right, high, low) {
    const [middle, slant] = [(high + low) / 2, Math.min(4, (right - left) / 2)];
    const upper = `M${left},${middle} L${left + slant},${high} H${right - slant} L${right},${middle}`;
    const d = `${upper} L${right - slant},${low} H${left + slant} Z`;
    yield shape("path", { class: isUnknown ? "word unknown" : "word", d });
    const [from, to] = [Math.max(left, 0), Math.min(right, this.width)];
    const room = Math.floor((to - from - 6) / LETTER);
    const text = value.length <= room ? value : room > 2 ? `${value.slice(0, room - 1)}…` : "";
    if (text) yield shape("text", { x: (from + to) / 2, y: middle }, text);
  }
}

for (const figure of document.querySelectorAll("figure[data-waves]")) new Waves(figure);
