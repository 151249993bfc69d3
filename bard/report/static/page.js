// Fills the page in.

for (const heading of document.querySelectorAll("h2")) {
  document.querySelector("nav").append(html("a", { href: `#${heading.parentNode.id}` }, heading.textContent));
}

const data = JSON.parse(byId("data").textContent);
const overall = await unpack(data.charts);
for (const place of document.querySelectorAll("[data-chart]")) {
  place.replaceWith(figure(overall[place.dataset.chart], { "data-chart": place.dataset.chart }));
}
if (data.browser) {
  const browser = new Browser(await unpackTracks(data.browser), data.browser);
  await browser.choose(browser.rows.find((row) => browser.sheet.places.has(row)) ?? browser.rows[0]);
}
document.body.dataset.ready = "true";
