// One track's sheet. Its numbers come from the table, and its charts, if it has any, from sheets.py.

class Sheet {
  constructor(tracks, chunks) {
    Object.assign(this, { tracks, node: byId("sheet"), linear: false, places: new Map() });
    for (const chunk of chunks) chunk.rows.forEach((row, place) => this.places.set(row, [chunk, place]));
  }

  async show(row) {
    this.wanted = row;
    const [chunk, place] = this.places.get(row) ?? [];
    const charts = chunk && (await (chunk.unpacked ??= unpack(chunk.sheets)))[place];
    if (row !== this.wanted) return;
    Object.assign(this, { row, charts, model: this.tracks.best[row] });
    this.draw();
  }

  draw() {
    const { tracks, row, charts } = this;
    const isRanked = tracks.isRanked(row);
    const panels = [
      isRanked && this.probabilities(),
      charts?.path && figure(charts.path),
      charts?.msd && this.msd(),
      charts?.segments.length > 0 && this.segments(),
      charts?.timeline && figure(charts.timeline, { class: "wide" }),
    ];
    const estimates = isRanked ? this.estimates() : [];
    this.node.replaceChildren(this.heading(), html("div", { class: "panels" }, ...panels), ...estimates);
  }

  heading() {
    const { tracks, row } = this;
    const facts = [
      tracks.remarks[tracks.remark[row]],
      `${whole(tracks.points[row])} point${tracks.points[row] === 1 ? "" : "s"}`,
      tracks.notes[tracks.note[row]],
      tracks.files.length > 1 && tracks.files[tracks.file[row]],
    ];
    return html(
      "div",
      {},
      html("h3", {}, `Track ${tracks.ids[row]}`),
      html("span", { class: "verdict" }, labelled(tracks.verdicts[tracks.verdict[row]])),
      html("span", { class: "quiet" }, facts.filter(Boolean).join(" · ")),
    );
  }

  probabilities() {
    const { tracks, row, charts } = this;
    const ranking = tracks.models.map((_, model) => [model, tracks.probability(row, model)]);
    // Rounding makes ties, which the order of the posteriors breaks.
    const order = Object.keys(charts?.posteriors ?? {}).reverse();
    const lead = (model) => order.indexOf(tracks.models[model].name) + (model === tracks.best[row]);
    ranking.sort(([a, p], [b, q]) => q - p || lead(b) - lead(a));
    const buttons = ranking.map(([model, p]) => {
      const { label, colour } = tracks.verdicts[model];
      const bar = html("i", { style: `width: ${100 * p}%; background: ${colour}` });
      const parts = [html("span", {}, label), bar, html("span", {}, probability(p))];
      const button = html("button", { "aria-pressed": model === this.model }, ...parts);
      button.disabled = !charts?.posteriors[tracks.models[model].name];
      button.onclick = () => {
        this.model = model;
        this.draw();
        this.node.querySelector('[aria-pressed="true"]').focus({ preventScroll: true });
      };
      return button;
    });
    const note = charts ? "click one for its band and parameters" : "this track has no charts in the report";
    return filled(figure({ title: "Model probabilities", note }, { class: "models" }), {}, buttons);
  }

  msd() {
    const chart = structuredClone(this.charts.msd);
    const names = [this.model, this.tracks.best[this.row]].map((model) => this.tracks.models[model].name);
    // The chosen model trades styles with the best one.
    for (const kind of ["band", "line"]) {
      const [a, b] = names.map((name) => chart.marks.find((mark) => mark.kind === kind && mark.model === name));
      if (a && b) [a.opacity, a.size, b.opacity, b.size] = [b.opacity, b.size, a.opacity, a.size];
    }
    for (const which of this.linear ? ["x", "y"] : []) {
      chart[which].log = false;
      chart[which].limits = [0, extent(chart, which)[1]];
    }
    const box = html("input", { type: "checkbox", id: "linear" });
    box.checked = this.linear;
    box.onchange = () => {
      this.linear = box.checked;
      this.draw();
    };
    const drawn = figure(chart);
    drawn.firstChild.prepend(html("label", {}, box, "linear"));
    return drawn;
  }

  segments() {
    const rows = this.charts.segments.map((each) =>
      html(
        "tr",
        {},
        html("td", {}, `${each.start_frame}–${each.end_frame}`, each.after_jump && html("div", { class: "quiet" }, "after a jump")),
        html("td", {}, dot(each.colour), each.motion, html("div", { class: "quiet" }, each.estimates)),
      ),
    );
    const head = html("tr", {}, html("th", {}, "Frames"), html("th", {}, "Segment"));
    return html("div", { class: "scrolls" }, html("table", {}, html("thead", {}, head), html("tbody", {}, ...rows)));
  }

  estimates() {
    const { tracks, row, model } = this;
    const { name, parameters } = tracks.models[model];
    const charts = this.charts?.posteriors[name] ?? parameters.map((parameter, place) => {
      const [median, low, high] = [0, 1, 2].map((end) => number(tracks.estimate(row, place, end)));
      const isLimit = parameter.is_amplitude && tracks.is_limit[row];
      const title = `${parameter.label} ${isLimit ? `< ${high}` : `= ${median}`} ${parameter.unit}`;
      return { title: title.trim(), note: isLimit ? "upper limit" : `95%: ${low} to ${high}` };
    });
    const doubt = tracks.remarks[tracks.remark[row]] ? " throughout, which does not fit" : "";
    return [
      html("p", { class: "quiet" }, `Posteriors if it is ${tracks.verdicts[model].label}${doubt}:`),
      html("div", { class: "estimates" }, ...charts.map((chart) => figure(chart))),
    ];
  }
}
