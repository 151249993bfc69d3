// Draws the charts of plots/chart.py as SVG.

const CHARACTER = 6.6; // Roughly, in pixels.

function extent(chart, which) {
  const axis = chart[which];
  if (axis.limits) return axis.limits;
  let [low, high] = [Infinity, -Infinity];
  for (const mark of chart.marks) {
    for (const value of [mark[which], mark[`${which}2`]].flat()) {
      if (value === null || (axis.log && value <= 0)) continue;
      [low, high] = [Math.min(low, value), Math.max(high, value)];
    }
  }
  if (low > high) return [1, 10];
  if (axis.log) {
    const margin = (high / low) ** 0.04 * (high > low ? 1 : 2);
    return [low / margin, high * margin];
  }
  const margin = 0.04 * (high - low) || 1;
  return [low - margin, high + margin];
}

function scale(axis, limits, start, end) {
  const forward = axis.log ? Math.log : (value) => value;
  const [low, high] = limits.map(forward);
  if (axis.reverse) [start, end] = [end, start];
  const place = (value) => start + ((forward(value) - low) / (high - low)) * (end - start);
  place.invert = (pixel) => low + ((pixel - start) / (end - start)) * (high - low);
  return place;
}

function logTicks(low, high, most) {
  const decades = Math.log10(high / low);
  const stride = Math.ceil(decades / most);
  const multiples = 3 * decades <= most ? [1, 2, 5] : 2 * decades <= most + 1 ? [1, 3] : [1];
  const values = [];
  for (let power = stride * Math.floor(Math.log10(low) / stride); 10 ** power <= high; power += stride) {
    values.push(...multiples.map((multiple) => multiple * 10 ** power));
  }
  return values.filter((value) => low <= value && value <= high);
}

function evenTicks(low, high, most) {
  const least = (high - low) / most;
  const step = [1, 2, 5, 10].map((k) => k * 10 ** Math.floor(Math.log10(least))).find((k) => k >= least);
  const values = Array.from({ length: most + 1 }, (_, k) => (Math.ceil(low / step) + k) * step);
  return values.filter((value) => value <= high);
}

function ticks(axis, [low, high], most) {
  if (axis.names) return axis.names.map((name, place) => [place, name]);
  const values = (axis.log && high > 6 * low ? logTicks : evenTicks)(low, high, most);
  return values.map((value) => [value, number(value, 12)]);
}

function widened([low, high], size) {
  return [(low + high - size) / 2, (low + high + size) / 2];
}

// The axes of a chart: their drawing, the box that they enclose, and the scales into that box.
function frame(chart, width, height, xLimits, yLimits) {
  const box = { top: 6, bottom: height - (chart.x.label ? 36 : 22), right: width - 10 };
  const rows = Math.max(3, Math.floor((box.bottom - box.top) / 28));
  const longest = Math.max(0, ...ticks(chart.y, yLimits, rows).map(([, text]) => text.length));
  const titled = Boolean(chart.y.label) && !chart.y.names;
  box.left = Math.min(width / 2.5, 10 + 16 * titled + CHARACTER * Math.max(longest, 4 * chart.equal));
  [box.width, box.height] = [box.right - box.left, box.bottom - box.top];
  if (chart.equal) {
    const perPixel = Math.max((xLimits[1] - xLimits[0]) / box.width, (yLimits[1] - yLimits[0]) / box.height);
    [xLimits, yLimits] = [widened(xLimits, perPixel * box.width), widened(yLimits, perPixel * box.height)];
  }
  const x = scale(chart.x, xLimits, box.left, box.right);
  const y = scale(chart.y, yLimits, box.bottom, box.top);
  const root = svg("svg", { width, height, role: "img", "aria-label": chart.title ?? "Map" });
  const text = (content, attributes) => root.append(svg("text", { "text-anchor": "middle", ...attributes }, content));
  const rule = (d, kind) => root.append(svg("path", { d, class: kind }));

  for (const [value, label] of ticks(chart.x, xLimits, Math.max(3, Math.floor(box.width / 46)))) {
    const room = chart.x.names ? Math.floor(box.width / chart.x.names.length / CHARACTER) : Infinity;
    const shown = label.length > room ? `${label.slice(0, Math.max(room - 1, 1))}…` : label;
    text(shown, { x: x(value), y: box.bottom + 16, class: chart.x.names ? "strong" : "" });
    if (shown !== label) root.lastChild.append(svg("title", {}, label));
    if (!chart.x.names) rule(`M${x(value)},${box.top}V${box.bottom}`, "grid");
  }
  for (const [value, label] of ticks(chart.y, yLimits, rows)) {
    text(label, { x: box.left - 6, y: y(value) + 4, "text-anchor": "end", class: chart.y.names ? "strong" : "" });
    if (!chart.y.names) rule(`M${box.left},${y(value)}H${box.right}`, "grid");
  }
  rule(`M${box.left},${chart.y.names ? box.bottom : box.top}V${box.bottom}H${box.right}`, "spine");
  text(chart.x.label, { x: box.left + box.width / 2, y: height - 4 });
  if (titled) text(chart.y.label, { transform: `translate(10,${box.top + box.height / 2}) rotate(-90)` });
  return { root, box, x, y };
}

function trace(xs, ys, x, y) {
  let [path, pen] = ["", "M"];
  xs.forEach((value, i) => {
    const [left, top] = [x(value ?? NaN), y(ys[i] ?? NaN)];
    const drawn = Number.isFinite(left + top);
    if (drawn) path += `${pen}${left.toFixed(1)},${top.toFixed(1)}`;
    pen = drawn ? "L" : "M";
  });
  return path;
}

function shapes(mark, x, y) {
  const each = (make) =>
    mark.x.flatMap((value, i) => {
      const [left, top] = [x(value ?? NaN), y(mark.y[i] ?? NaN)];
      return Number.isFinite(left + top) ? [make(left, top, i)] : [];
    });
  switch (mark.kind) {
    case "line": {
      const pen = { fill: "none", stroke: mark.colour, "stroke-width": mark.size, "stroke-linejoin": "round" };
      return [svg("path", { d: trace(mark.x, mark.y, x, y), ...pen })];
    }
    case "band": {
      const other = mark.x.map((_, i) => mark.y2[i] ?? mark.y2).reverse();
      return [svg("path", { d: trace([...mark.x, ...[...mark.x].reverse()], [...mark.y, ...other], x, y) })];
    }
    case "points":
      return each((cx, cy, i) => svg("circle", { cx, cy, r: mark.size }, mark.texts && svg("title", {}, mark.texts[i])));
    case "boxes":
      return each((left, top, i) => svg("path", { d: `M${left},${top}H${x(mark.x2[i])}V${y(mark.y2[i])}H${left}Z` }));
    default:
      return each((left, top, i) => svg("text", { x: left + 5, y: top + 4, class: "strong" }, mark.texts[i]));
  }
}

function plot(chart, width, height) {
  const hasText = chart.marks.some((mark) => mark.kind === "text");
  const { root, box, x, y } = frame(chart, width - 28 * hasText, height, extent(chart, "x"), extent(chart, "y"));
  const area = { x: box.left, y: box.top, width: box.width, height: box.height };
  const clipped = svg("svg", { ...area, viewBox: Object.values(area).join(" ") });
  root.append(clipped);
  for (const mark of chart.marks) {
    const group = svg("g", { fill: mark.colour, opacity: mark.opacity }, ...shapes(mark, x, y));
    (mark.kind === "text" ? root : clipped).append(group);
  }
  return root;
}

// A chart is drawn once its place has a size, and again when that changes.
const charts = new WeakMap();
const sizes = new ResizeObserver((entries) => {
  for (const { target, contentRect: { width, height } } of entries) {
    if (!target.isConnected) sizes.unobserve(target);
    else if (width > 120) target.replaceChildren(plot(charts.get(target), width, height));
  }
});

function figure(chart, attributes = {}) {
  const caption = html("figcaption", {}, html("b", {}, chart.title), html("span", {}, chart.note));
  if (!chart.marks?.length) return html("figure", attributes, caption);
  const place = html("div", { class: "plot" });
  charts.set(place, chart);
  sizes.observe(place);
  const entries = new Map(chart.marks.filter((mark) => mark.label).map((mark) => [mark.label, mark]));
  const legend = html("div", { class: "legend" }, ...[...entries.values()].map(labelled));
  return html("figure", attributes, caption, place, legend);
}
