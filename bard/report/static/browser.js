// The table of tracks: sorting, filtering, and choosing one for the map and the sheet.

const PAGE = 11;

async function unpackTracks(packed) {
  const tracks = await unpack(packed.about);
  for (const [name, bytes] of Object.entries(packed.bytes)) tracks[name] = await unpackArray(bytes, Uint8Array);
  for (const name of ["file", "points"]) tracks[name] = await unpackArray(packed[name], Uint32Array);
  const thousandths = await unpackArray(packed.thousandths, Uint16Array);
  const estimates = await unpackArray(packed.estimates, Uint16Array);
  const count = tracks.ids.length;
  const placesOfD = tracks.models.map((model) => model.parameters.findIndex(({ name }) => name === "D"));
  tracks.isRanked = (row) => tracks.best[row] < tracks.models.length;
  tracks.probability = (row, model) => (tracks.isRanked(row) ? thousandths[model * count + row] / 1000 : NaN);
  tracks.estimate = (row, place, end) => fromThreeDigits(estimates[(3 * place + end) * count + row]);
  tracks.diffusion = (row) => {
    const place = placesOfD[tracks.best[row]];
    return place >= 0 ? tracks.estimate(row, place, tracks.is_limit[row] ? 2 : 0) : NaN;
  };
  return tracks;
}

// For each column: what it is sorted by, and what it shows.
function columnsOf(tracks) {
  const best = (row) => tracks.probability(row, tracks.best[row]);
  const ranked = (value, otherwise = "") => (row) => (tracks.isRanked(row) ? value(row) : otherwise);
  const limit = (row) => (tracks.is_limit[row] ? "< " : "");
  return {
    id: [(row) => row, (row) => tracks.ids[row]],
    file: [(row) => tracks.file[row], (row) => tracks.files[tracks.file[row]]],
    points: [(row) => tracks.points[row], (row) => whole(tracks.points[row])],
    verdict: [(row) => tracks.verdict[row], (row) => labelled(tracks.verdicts[tracks.verdict[row]])],
    best: [ranked((row) => tracks.best[row], NaN), ranked((row) => tracks.verdicts[tracks.best[row]].label)],
    probability: [best, ranked((row) => probability(best(row)))],
    D: [tracks.diffusion, ranked((row) => limit(row) + number(tracks.diffusion(row)))],
  };
}

class Browser {
  constructor(tracks, packed) {
    Object.assign(this, { tracks, columns: columnsOf(tracks), table: byId("table"), page: 0 });
    this.sheet = new Sheet(tracks, packed.sheets);
    this.map = byId("map") && new TrackMap(tracks, packed.maps, (row) => this.choose(row, true));
    if (tracks.files.length === 1) {
      this.table.querySelector('[data-key="file"]').remove();
      byId("file-label").hidden = true;
    }
    this.heads = [...this.table.querySelectorAll("th")];
    this.offerChoices();
    this.listen();
    this.sort("points");
  }

  offerChoices() {
    const { tracks } = this;
    const option = (value, label) => html("option", { value }, label);
    const counts = tracks.verdicts.map(() => 0);
    tracks.verdict.forEach((code) => counts[code]++);
    const verdicts = tracks.verdicts.map(({ label }, code) => counts[code] && option(code, `${label} (${whole(counts[code])})`));
    filled(byId("verdict"), {}, [option(-1, "any"), ...verdicts]);
    byId("file").append(option(-1, "all"));
    tracks.files.forEach((name, code) => byId("file").append(option(code, name)));
    byId("charted-label").hidden = tracks.ids.every((_, row) => !tracks.isRanked(row) || this.sheet.places.has(row));
  }

  listen() {
    for (const head of this.heads) head.onclick = () => this.sort(head.dataset.key);
    byId("filters").onsubmit = (event) => event.preventDefault();
    byId("filters").oninput = () => {
      this.filter();
      if (this.rows.length && !this.passes[this.chosen]) this.choose(this.rows[0]);
    };
    byId("previous").onclick = () => this.turnTo(this.page - 1);
    byId("next").onclick = () => this.turnTo(this.page + 1);
    this.table.onkeydown = (event) => {
      const row = this.rows[this.rows.indexOf(this.chosen) + { ArrowUp: -1, ArrowDown: 1 }[event.key]];
      if (row === undefined) return;
      event.preventDefault();
      this.choose(row);
    };
  }

  sort(key) {
    const isAmount = ["points", "probability", "D"].includes(key);
    this.direction = key === this.key ? -this.direction : isAmount ? -1 : 1;
    this.key = key;
    const { ids } = this.tracks;
    const values = ids.map((_, row) => this.columns[key][0](row));
    if (key === "id") {
      const compare = new Intl.Collator("en", { numeric: true }).compare;
      const order = (a, b) => ids[a] - ids[b] || compare(ids[a], ids[b]);
      [...values].sort(order).forEach((row, rank) => (values[row] = rank));
    }
    const ranks = values.map((value) => (Number.isNaN(value) ? Infinity : this.direction * value));
    this.order = ids.map((_, row) => row).sort((a, b) => ranks[a] - ranks[b] || a - b);
    for (const head of this.heads) {
      if (head.dataset.key !== key) head.removeAttribute("aria-sort");
      else head.setAttribute("aria-sort", this.direction > 0 ? "ascending" : "descending");
    }
    this.list();
  }

  filter() {
    const { tracks } = this;
    const text = byId("find").value.trim().toLowerCase();
    const [file, verdict, fewest] = ["file", "verdict", "fewest"].map((id) => Number(byId(id).value));
    const charted = byId("charted").checked;
    // An id that is typed in full finds that track alone, and not those that merely hold it.
    const isWhole = text && tracks.ids.some((id) => id.toLowerCase() === text);
    const inName = tracks.files.map((name) => tracks.files.length > 1 && name.toLowerCase().includes(text));
    const matches = (id, row) => (isWhole ? id === text : id.includes(text) || inName[tracks.file[row]]);
    this.passes = tracks.ids.map(
      (id, row) =>
        (file < 0 || tracks.file[row] === file) &&
        (verdict < 0 || tracks.verdict[row] === verdict) &&
        tracks.points[row] >= fewest &&
        (!charted || this.sheet.places.has(row)) &&
        (!text || matches(id.toLowerCase(), row)),
    );
    this.list();
    if (!this.map) return;
    this.map.passes = this.passes;
    this.map.drawSoon();
  }

  list() {
    this.rows = this.passes ? this.order.filter((row) => this.passes[row]) : this.order;
    this.turnTo(0);
  }

  turnTo(page) {
    this.page = page;
    const [first, total] = [page * PAGE, this.rows.length];
    const shown = this.rows.slice(first, first + PAGE);
    this.table.tBodies[0].replaceChildren(...shown.map((row) => this.line(row)));
    const range = `${whole(first + 1)}–${whole(first + shown.length)} of ${whole(total)}`;
    byId("count").textContent = total ? range : "No track matches";
    byId("previous").disabled = page === 0;
    byId("next").disabled = first + PAGE >= total;
  }

  line(row) {
    const cells = this.heads.map((head) => html("td", {}, this.columns[head.dataset.key][1](row)));
    for (const cell of cells) cell.title = cell.textContent;
    // Long names and ids tend to differ at their ends.
    for (const cell of cells.slice(0, this.tracks.files.length > 1 ? 2 : 1)) {
      cell.replaceChildren(html("div", { class: "tail" }, html("bdi", {}, cell.textContent)));
    }
    const line = html("tr", { "aria-selected": row === this.chosen }, ...cells);
    line.onclick = () => this.choose(row, true);
    return line;
  }

  async choose(row, reveal = false) {
    this.chosen = row;
    this.turnTo(Math.max(0, Math.floor(this.rows.indexOf(row) / PAGE)));
    await Promise.all([this.sheet.show(row), this.map?.showFile(this.tracks.file[row])]);
    this.map?.highlight(this.chosen);
    const isBelowTheScreen = this.sheet.node.getBoundingClientRect().top > innerHeight - 200;
    if (reveal && isBelowTheScreen) document.querySelector(".browser").scrollIntoView({ behavior: "smooth" });
  }
}
