// The map of one file's tracks, on a canvas: it can be zoomed, dragged and clicked.

const REACH = 12; // Of a click, in pixels.

async function unpackMap(packed) {
  const map = await unpack(packed.about);
  map.rows = await unpackArray(packed.rows, Uint32Array);
  map.offsets = await unpackArray(packed.offsets, Uint32Array);
  const cells = await unpackArray(packed.moves, Uint16Array);
  const count = cells.length / 2;
  [map.xs, map.ys] = [0, 1].map((axis) => {
    const own = cells.subarray(axis * count, (axis + 1) * count);
    for (let i = 1; i < count; i++) own[i] += own[i - 1];
    return new Float64Array(own).map((cell) => map.low[axis] + cell * map.step[axis]);
  });
  return map;
}

class TrackMap {
  constructor(tracks, packed, onPick) {
    Object.assign(this, { tracks, packed, onPick, view: byId("map-view"), passes: null, chosen: -1 });
    this.canvases = [html("canvas"), html("canvas")];
    byId("colour-by").onchange = () => this.draw();
    byId("zoom-in").onclick = () => this.zoom(0.5);
    byId("zoom-out").onclick = () => this.zoom(2);
    byId("zoom-all").onclick = () => this.showAll();
    this.listen(this.canvases[1]);
    addEventListener("resize", () => this.drawSoon());
  }

  async showFile(file) {
    if (file === this.file) return;
    this.file = file;
    const packed = this.packed.find((each) => each.file === file);
    const map = packed && (await unpackMap(packed));
    if (file !== this.file) return;
    this.map = map;
    const name = this.tracks.files.length > 1 && this.tracks.files[file];
    byId("map-note").textContent = [name, map ? map.note : "no map in this report"].filter(Boolean).join("; ");
    if (map) this.showAll();
    else for (const node of [this.view, byId("map-legend")]) node.replaceChildren();
  }

  showAll() {
    if (!this.map) return;
    const { low, high } = this.map;
    this.limits = [0, 1].map((k) => widened([low[k], high[k]], 1.06 * (high[k] - low[k]) || 1));
    this.draw();
  }

  // About a point, which is by default the chosen track's start, or else the middle.
  zoom(factor, about) {
    if (!this.map) return;
    const start = this.map.offsets[this.map.rows.indexOf(this.chosen)];
    if (!about && start !== undefined) about = [this.map.xs[start], this.map.ys[start]];
    this.limits = this.limits.map(([low, high], k) => {
      const fixed = about?.[k] ?? (low + high) / 2;
      return [fixed + factor * (low - fixed), fixed + factor * (high - fixed)];
    });
    this.drawSoon();
  }

  listen(canvas) {
    const pixel = (event) => [event.offsetX + this.axes.box.left, event.offsetY + this.axes.box.top];
    const position = ([left, top]) => [this.axes.x.invert(left), this.axes.y.invert(top)];
    let [pressed, dragged] = [null, false];
    canvas.onpointerdown = (event) => ([pressed, dragged] = [pixel(event), false]);
    canvas.onpointermove = (event) => {
      if (!event.buttons || !pressed) return;
      const now = pixel(event);
      if (!dragged && Math.hypot(now[0] - pressed[0], now[1] - pressed[1]) < 4) return;
      const [from, to] = [position(pressed), position(now)];
      this.limits = this.limits.map((ends, k) => ends.map((end) => end + from[k] - to[k]));
      [pressed, dragged] = [now, true];
      this.drawSoon();
    };
    canvas.onclick = (event) => dragged || this.pick(...pixel(event));
    canvas.onwheel = (event) => {
      if (!event.ctrlKey && !event.metaKey) return; // A plain wheel scrolls the page; a pinch zooms.
      event.preventDefault();
      this.zoom(Math.exp(Math.max(-30, Math.min(30, event.deltaY)) / 100), position(pixel(event)));
    };
  }

  pick(left, top) {
    const { rows, offsets, xs, ys } = this.map;
    const { x, y } = this.axes;
    let [nearest, least] = [-1, REACH];
    rows.forEach((row, track) => {
      if (this.passes && !this.passes[row]) return;
      for (let i = offsets[track]; i < offsets[track + 1]; i++) {
        const j = Math.min(i + 1, offsets[track + 1] - 1);
        const [u, v] = [left - x(xs[i]), top - y(ys[i])];
        const [du, dv] = [x(xs[j]) - x(xs[i]), y(ys[j]) - y(ys[i])];
        const along = Math.max(0, Math.min(1, (u * du + v * dv) / (du * du + dv * dv) || 0));
        const distance = Math.hypot(u - along * du, v - along * dv);
        if (distance < least) [nearest, least] = [row, distance];
      }
    });
    if (nearest >= 0) this.onPick(nearest);
  }

  drawSoon() {
    cancelAnimationFrame(this.request);
    this.request = requestAnimationFrame(() => this.draw());
  }

  draw() {
    if (!this.map || !this.view.clientWidth) return;
    const old = this.axes?.root;
    this.axes = frame(this.map, this.view.clientWidth, this.view.clientHeight, ...this.limits);
    if (old?.isConnected) old.replaceWith(this.axes.root);
    else this.view.replaceChildren(this.axes.root, ...this.canvases);
    const { verdicts } = this.tracks;
    const codes = this.tracks[byId("colour-by").value];
    const groups = verdicts.map(() => []);
    this.map.rows.forEach((row, track) => (!this.passes || this.passes[row]) && groups[codes[row]].push(track));
    const context = this.cleared(this.canvases[0]);
    // Lines of at most one device pixel are many times quicker to draw.
    const width = this.map.xs.length > 30000 ? 1 / devicePixelRatio : 1.1;
    for (let code = groups.length - 1; code >= 0; code--) {
      this.stroke(context, groups[code], verdicts[code].colour, width);
    }
    byId("map-legend").replaceChildren(...verdicts.filter((_, code) => groups[code].length).map(labelled));
    this.highlight(this.chosen);
  }

  highlight(row) {
    this.chosen = row;
    if (!this.map || !this.axes) return;
    const context = this.cleared(this.canvases[1]);
    const { rows, offsets, xs, ys } = this.map;
    const track = rows.indexOf(row);
    if (track < 0) return;
    const code = this.tracks[byId("colour-by").value][row];
    this.stroke(context, [track], "#fff", 5);
    this.stroke(context, [track], this.tracks.verdicts[code].colour, 1.8);
    const [[left, right], [top, bottom]] = [[xs, this.axes.x], [ys, this.axes.y]].map(([values, place]) => {
      const pixels = values.subarray(offsets[track], offsets[track + 1]).map(place).sort();
      return [pixels[0] - 6, pixels.at(-1) + 6];
    });
    Object.assign(context, { strokeStyle: "#22272e", lineWidth: 1.2 });
    context.strokeRect(left, top, right - left, bottom - top);
  }

  cleared(canvas) {
    const { left, top, width, height } = this.axes.box;
    canvas.style.cssText = `left: ${left}px; top: ${top}px; width: ${width}px; height: ${height}px`;
    [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
    const context = canvas.getContext("2d");
    context.scale(devicePixelRatio, devicePixelRatio);
    context.translate(-left, -top);
    context.lineJoin = "round";
    return context;
  }

  stroke(context, group, colour, width) {
    const { offsets, xs, ys } = this.map;
    const { x, y } = this.axes;
    Object.assign(context, { strokeStyle: colour, fillStyle: colour, lineWidth: width });
    // Starts are marked, so that a track that hardly moves can still be seen.
    const side = this.map.rows.length < 500 ? 3.5 : 1.5;
    for (const track of group) {
      const [start, end] = [offsets[track], offsets[track + 1]];
      context.fillRect(x(xs[start]) - side / 2, y(ys[start]) - side / 2, side, side);
      context.beginPath();
      for (let i = start; i < end; i++) context.lineTo(x(xs[i]), y(ys[i]));
      context.stroke();
    }
  }
}
