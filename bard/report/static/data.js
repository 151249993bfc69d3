// Reading what packing.py wrote, and making elements. Text only ever enters as text nodes.

async function inflate(packed) {
  const text = atob(packed);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Response(stream).arrayBuffer();
}

const unpack = async (packed) => JSON.parse(new TextDecoder().decode(await inflate(packed)));
const unpackArray = async (packed, Type) => new Type(await inflate(packed));

function fromThreeDigits(code) {
  if (code < 2) return code ? 0 : NaN;
  return Number(`${100 + ((code - 2) % 900)}e${Math.floor((code - 2) / 900) - 38}`);
}

function number(value, digits = 3) {
  if (!Number.isFinite(value)) return "–";
  const rounded = Number(value.toPrecision(digits));
  const size = Math.abs(rounded);
  return size && (size < 1e-4 || size >= 1e6) ? rounded.toExponential().replace("+", "") : String(rounded);
}

const whole = (value) => value.toLocaleString("en-US");
const probability = (p) => (p === 0 ? "< 0.001" : p === 1 ? "> 0.999" : p.toFixed(3));
const byId = (id) => document.getElementById(id);

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.filter(Boolean));
  return node;
}

const html = (tag, attributes = {}, ...children) =>
  filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const dot = (colour) => html("i", { class: "dot", style: `background: ${colour}` });
const labelled = ({ label, colour }) => html("span", {}, dot(colour), label);
