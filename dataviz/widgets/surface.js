// Shows the kernel's picture. A gesture is answered at once by stretching that picture, and the
// kernel's sharp one follows.

const TIMED = ["features", "pinned", "waveform", "lanes", "scores"]; // regions on the shared time axis
const IN_FLIGHT = { span: 2 }; // unanswered events allowed of a type; 1 unless listed
const REST_MS = 180;
const clamp = (x, low, high) => Math.max(low, Math.min(x, high));
const bytes = (view) => view.buffer.slice(view.byteOffset, view.byteOffset + view.byteLength);

function isDark(el) {
  const light = document.body.dataset.jpThemeLight;
  if (light) return light === "false";
  const [r, g, b] = getComputedStyle(el).color.match(/[\d.]+/g) ?? [0, 0, 0];
  return +r + +g + +b > 382;
}

// Sends events. While the kernel is behind, a later event of a type replaces an earlier one.
class Channel {
  constructor(model) {
    Object.assign(this, { model, id: Math.random(), open: {}, waiting: {} });
  }
  ask(event) {
    const open = this.open[event.type] ?? 0;
    if (open >= (IN_FLIGHT[event.type] ?? 1)) return void (this.waiting[event.type] = event);
    this.open[event.type] = open + 1;
    this.tell({ ...event, view: this.id });
  }
  tell(event) {
    this.model.send(event);
  }
  answered({ event: type, view }) {
    if (view !== this.id) return;
    this.open[type] -= 1;
    const next = this.waiting[type];
    delete this.waiting[type];
    if (next) this.ask(next);
  }
}

// One player for the page, so that two sounds never overlap.
const player = (globalThis.datavizPlayer ??= {
  play(message, buffer, owner) {
    this.stop();
    this.context ??= new AudioContext();
    this.context.resume();
    const samples = new Float32Array(bytes(buffer));
    const sound = this.context.createBuffer(1, samples.length, message.rate);
    sound.copyToChannel(samples, 0);
    const source = new AudioBufferSourceNode(this.context, { buffer: sound });
    source.connect(this.context.destination);
    source.onended = () => this.source === source && this.stop();
    source.start();
    Object.assign(this, { source, owner, from: message.start, began: this.context.currentTime });
  },
  stop() {
    this.source?.stop();
    this.source = this.owner = null;
  },
  time() {
    return this.from + this.context.currentTime - this.began;
  },
});

function render({ model, el }) {
  const root = Object.assign(document.createElement("div"), { className: "dv-surface", tabIndex: 0 });
  const readout = Object.assign(document.createElement("div"), { className: "dv-readout" });
  const canvas = document.createElement("canvas");
  root.dataset.lmSuppressShortcuts = "true"; // or JupyterLab would take the keys
  canvas.setAttribute("role", "img");
  root.append(canvas, readout);
  el.append(root);

  const channel = new Channel(model);
  const pen = canvas.getContext("2d", { alpha: false });
  let frame, bitmap; // on screen
  let wanted = null; // the span that gestures have reached, until the kernel has drawn it
  let drag = null, pointer = null, hovering = null, engaged = false, rest, scheduled, latest, decoding = 0;

  const span = () => wanted ?? frame.span;
  const timed = () => (frame.span ? TIMED.map((name) => frame.regions[name]).filter(Boolean) : []);
  const pixels = ({ box }) => box.map((share, i) => Math.round(share * (i % 2 ? canvas.height : canvas.width)));

  function paint() {
    scheduled = 0;
    if (!bitmap) return;
    pen.drawImage(bitmap, 0, 0);
    for (const region of timed()) {
      const [left, top, right, bottom] = pixels(region);
      const [start, end] = span();
      const x = (t) => left + ((t - start) / (end - start)) * (right - left);
      const fill = (colour, from, to) => {
        pen.fillStyle = colour;
        pen.fillRect(from, top, to - from, bottom - top);
      };
      pen.save();
      pen.beginPath();
      pen.rect(left + 1, top, right - left - 1, bottom - top);
      pen.clip();
      if (wanted) {
        const [from, to] = frame.span.map(x);
        fill(frame.panel, left, right);
        pen.drawImage(bitmap, left + 2, top, right - left - 2, bottom - top, from, top, to - from, bottom - top);
      }
      const line = Math.max(1, Math.round(devicePixelRatio));
      const chosen = drag?.selection ?? frame.selection;
      if (chosen) {
        const [from, to] = chosen.map((t) => Math.round(x(t)));
        fill("rgba(100, 181, 246, 0.25)", from, to);
        for (const edge of [from, to - line]) fill("#64b5f6", edge, edge + line);
      }
      if (player.owner === model) fill("#e8433b", x(player.time()) - line, x(player.time()) + line);
      pen.restore();
    }
    root.dataset.span = frame.span ? span() : "";
    root.dataset.playhead = player.owner === model ? player.time() : "";
    if (player.owner === model) repaint();
  }
  const repaint = () => (scheduled ||= requestAnimationFrame(paint));

  async function show() {
    const next = model.get("frame");
    if (!next.image || next === latest) return;
    latest = next;
    clearTimeout(rest);
    decoding += 1;
    if (next.answer) channel.answered(next.answer);
    const image = await createImageBitmap(new Blob([bytes(next.image)])).finally(() => (decoding -= 1));
    if (frame && next.serial < frame.serial) return image.close();
    if (player.owner === model && `${next.sound}` !== `${frame?.sound}`) player.stop();
    bitmap?.close();
    [frame, bitmap] = [next, image];
    if (canvas.width !== image.width || canvas.height !== image.height) {
      Object.assign(canvas, { width: image.width, height: image.height });
      canvas.style.width = `${frame.width}px`;
    }
    canvas.setAttribute("aria-label", frame.hint);
    if (!pointer || !frame.lossless) readout.textContent = frame.hint;
    settle();
    paint();
    Object.assign(root.dataset, { serial: frame.serial, lossless: frame.lossless });
    root.regions = frame.regions;
    if (hovering && !drag && !frame.lossless) hover(hovering); // something else lies under it now
    if (!frame.lossless && next === latest) rest = setTimeout(() => channel.ask({ type: "rest" }), REST_MS);
  }

  function settle() {
    if (!channel.open.span && !decoding) wanted = null;
  }

  function moveTo(start, length) {
    const [shortest, longest] = frame.lengths;
    length = clamp(length, shortest, longest);
    start = clamp(start, 0, longest - length);
    wanted = [start, start + length];
    channel.ask({ type: "span", span: wanted });
    // A lone step is usually answered within two screen frames, and then needs no stand-in.
    if (drag || channel.open.span > 1) repaint();
    else setTimeout(() => wanted && repaint(), 33);
  }

  function zoom(factor, share) {
    const [start, end] = span();
    const length = clamp((end - start) * factor, ...frame.lengths);
    moveTo(start + share * (end - start - length), length);
  }

  const pan = (share, [start, end] = span()) => moveTo(start + share * (end - start), end - start);

  // The region under the pointer, or the one that a drag began in, with the place in its units.
  function locate(event, only) {
    if (!frame) return null;
    const area = canvas.getBoundingClientRect();
    const [px, py] = [(event.clientX - area.left) / area.width, (event.clientY - area.top) / area.height];
    for (const [region, { box, x, y }] of Object.entries(frame.regions)) {
      const [u, v] = [(px - box[0]) / (box[2] - box[0]), (box[3] - py) / (box[3] - box[1])];
      if (only ? region !== only : u < 0 || u >= 1 || v < 0 || v >= 1) continue;
      const isTimed = Boolean(frame.span) && TIMED.includes(region);
      const [low, high] = isTimed ? span() : x;
      return { region, isTimed, u, x: low + clamp(u, 0, 1) * (high - low), y: y[0] + v * (y[1] - y[0]) };
    }
    return null;
  }

  canvas.addEventListener("pointerdown", (event) => {
    const at = locate(event);
    engaged = true;
    root.focus({ preventScroll: true });
    if (!at || event.button) return;
    canvas.setPointerCapture(event.pointerId);
    const selects = at.isTimed && frame.selects && (event.shiftKey || at.region === "waveform");
    drag = { at, selects, from: span(), clientX: event.clientX };
  });
  function hover(event) {
    pointer = locate(event);
    if (pointer) channel.ask({ type: "hover", ...pointer });
  }
  canvas.addEventListener("pointermove", (event) => {
    [pointer, hovering] = [locate(event, drag?.at.region), event];
    const grabs = pointer?.isTimed && pointer.region !== "waveform";
    canvas.style.cursor = !pointer ? "" : grabs && drag?.moved ? "grabbing" : pointer.isTimed ? "crosshair" : "pointer";
    if (!pointer) return void (readout.textContent = frame?.hint ?? "");
    if (!drag) return hover(event);
    if (!(drag.moved ||= Math.abs(event.clientX - drag.clientX) > 3)) return;
    if (drag.selects) {
      drag.selection = [Math.min(drag.at.x, pointer.x), Math.max(drag.at.x, pointer.x)];
      repaint();
    } else if (pointer.isTimed) pan(drag.at.u - pointer.u, drag.from);
    else if (pointer.region === "overview") centreOn(pointer.x);
    else channel.ask({ type: "drag", ...pointer });
  });
  canvas.addEventListener("pointerup", () => {
    if (!drag) return;
    if (drag.selection) {
      frame.selection = drag.selection;
      channel.tell({ type: "select", span: drag.selection });
    } else if (!drag.moved && drag.at.region === "overview") centreOn(drag.at.x);
    else if (!drag.moved) channel.tell({ type: "click", ...drag.at });
    drag = null;
  });
  canvas.addEventListener("pointercancel", () => (drag = null));
  canvas.addEventListener("pointerleave", () => {
    [pointer, hovering, engaged] = [null, null, false];
    readout.textContent = frame?.hint ?? "";
  });
  canvas.addEventListener("mousedown", (event) => event.shiftKey && event.stopPropagation()); // no cell selection

  function centreOn(time) {
    const [start, end] = span();
    moveTo(time - (end - start) / 2, end - start);
  }

  // A plain wheel zooms only between a click and the pointer's leaving, so the page still scrolls.
  canvas.addEventListener(
    "wheel",
    (event) => {
      const at = locate(event);
      if (!at?.isTimed || !(engaged || event.ctrlKey || event.metaKey)) return;
      event.preventDefault();
      const unit = event.deltaMode ? 30 : 1;
      if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) pan((event.deltaX * unit) / canvas.clientWidth);
      else zoom(Math.exp(clamp(event.deltaY * unit * (event.ctrlKey ? 0.01 : 0.003), -0.35, 0.35)), at.u);
    },
    { passive: false },
  );

  root.addEventListener("keydown", (event) => {
    if (!frame || event.ctrlKey || event.metaKey || event.altKey) return;
    const closer = () => zoom(0.5, 0.5);
    const gestures = { ArrowLeft: () => pan(-0.25), ArrowRight: () => pan(0.25), "+": closer, "=": closer, "-": () => zoom(2, 0.5) };
    if (frame.span && gestures[event.key]) gestures[event.key]();
    else if (event.key === " " && player.owner === model) player.stop();
    else if (frame.keys.includes(event.key)) channel.tell({ type: "key", key: event.key });
    else return;
    event.preventDefault();
    event.stopPropagation();
  });

  function onMessage(message, buffers) {
    if (message.type === "audio") {
      player.play(message, buffers[0], model);
    } else if (message.type === "stop") {
      if (player.owner === model) player.stop();
    } else {
      channel.answered(message);
      if (message.event === "hover" && pointer) readout.textContent = message.text ?? frame.hint;
      if (!wanted || decoding) return;
      settle();
    }
    repaint();
  }

  let told;
  function measure() {
    const screen = [Math.floor(root.clientWidth), devicePixelRatio, isDark(root)];
    if (!screen[0] || `${screen}` === told) return;
    told = `${screen}`;
    channel.ask({ type: "screen", screen });
  }
  const sizes = new ResizeObserver(measure);
  const themes = new MutationObserver(measure);
  sizes.observe(root);
  themes.observe(document.body, { attributes: true });
  addEventListener("resize", measure); // also fires when the density changes
  model.on("change:frame", show);
  model.on("msg:custom", onMessage);
  show();

  return () => {
    if (player.owner === model) player.stop();
    sizes.disconnect();
    themes.disconnect();
    removeEventListener("resize", measure);
    clearTimeout(rest);
    model.off("change:frame", show);
    model.off("msg:custom", onMessage);
  };
}

export default { render };
