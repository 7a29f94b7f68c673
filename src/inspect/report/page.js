// @ts-check

/**
 * @typedef {{title: string, place: string, line?: number, source?: [number, string][] | null}} Finding
 * @typedef {{width: number, height: number, recorded: string, differing?: number, first?: number[],
 *   device?: string, difference?: string}} Pictures
 * @typedef {"kernel" | "groups" | "taken" | "freed" | "inUse" | "pool" | "changed" | "overflowed"} Column
 * @type {{title: string, verdict: string, device: string, recordedOn: string, complete: boolean,
 *   headline: string | null, text: string, failedLaunch: number | null, findings: Finding[],
 *   kernels: string[], launches: Record<Column, number[]> & {microseconds: (number | null)[]},
 *   roles: string[], blocks: {stride: number, span: number, counts: number[], packed: string},
 *   families: Record<number, string>, pictures: Pictures | null, drewAlone: boolean}}
 */
const data = JSON.parse(byId("data").textContent ?? "");
const { launches } = data;
const count = launches.kernel.length;
const slider = /** @type {HTMLInputElement} */ (byId("launch"));
const ROLE_BITS = 4;
const ROLE_COLOURS = [
  [240, 242, 245], [150, 156, 165], [20, 70, 160], [70, 120, 210], [135, 180, 240],
  [150, 60, 0], [205, 105, 20], [245, 175, 75], [60, 165, 115],
];

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {HTMLElement} parent @param {Tag} tag @param {string} text
 */
function append(parent, tag, text = "") {
  const element = parent.appendChild(document.createElement(tag));
  element.textContent = text;
  return element;
}

/** @param {string} id @param {number} width @param {number} height */
function blankCanvas(id, width, height) {
  const canvas = Object.assign(/** @type {HTMLCanvasElement} */ (byId(id)), { width, height });
  return /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
}

/** @param {string} id @param {[string, string][]} entries */
function legend(id, entries) {
  byId(id).replaceChildren();
  for (const [name, colour] of entries) {
    const entry = append(byId(id), "span");
    append(entry, "i").style.background = colour;
    entry.append(name);
  }
}

const number = (/** @type {number} */ value) => value.toLocaleString("en");
const largest = (/** @type {number[]} */ values) => values.reduce((a, b) => Math.max(a, b), 0);
const kernelColour = (/** @type {number} */ kernel) => `hsl(${kernel * 137.5} 55% ${42 + (kernel % 3) * 10}%)`;

function showVerdict() {
  document.title = `${data.verdict}: ${data.title}`;
  byId("verdict").textContent = byId("verdict").className = data.verdict;
  byId("title").textContent = data.title;
  byId("devices").textContent =
    `${number(count)} launches recorded on ${data.recordedOn}, replayed on ${data.device}` +
    (data.complete ? "" : ". The trace is incomplete.");
  byId("headline").textContent = data.findings.length > 0 ? "" : data.headline;
  byId("text").textContent = data.text;
  byId("findings").hidden = data.findings.length === 0;
  for (const { title, place, line, source } of data.findings) {
    append(byId("findings"), "h3", title);
    append(byId("findings"), "p", place).className = "aside";
    const listing = append(byId("findings"), "pre");
    for (const [at, text] of source ?? []) {
      append(listing, "div", `${String(at).padStart(4)}  ${text}`).classList.toggle("culprit", at === line);
    }
  }
}

/** @param {Pictures} pictures */
function showPictures({ width, height, recorded, differing, first, device, difference }) {
  /** @param {string | undefined} source @param {string} caption */
  const figure = (source, caption) => {
    const element = append(byId("figures"), "figure");
    append(element, "figcaption", caption);
    if (source) Object.assign(append(element, "img"), { src: source, alt: caption });
  };
  byId("pictures").hidden = false;
  figure(recorded, `Recorded on ${data.recordedOn}, ${width} by ${height}`);
  if (differing === undefined) return figure(undefined, "The device drew no picture");
  figure(device ?? recorded, data.drewAlone ? "The device, drawing alone" : "The device, from the recorded keys");
  figure(difference, first ? `${number(differing)} pixels differ, the first at (${first.join(", ")})` : "No pixel differs");
}

/**
 * Draws a bar for each launch in each series, and marks the selected and the failed launch.
 * @param {string} id @param {{share: (launch: number) => number, colour: (launch: number) => string}[]} series
 */
function chart(id, series) {
  const width = byId(id).clientWidth * devicePixelRatio, height = byId(id).clientHeight * devicePixelRatio;
  const context = blankCanvas(id, width, height), step = width / count;
  for (const { share, colour } of series) {
    for (let launch = 0; launch < count; launch++) {
      const left = Math.floor(launch * step), right = Math.floor((launch + 1) * step);
      context.fillStyle = colour(launch);
      context.fillRect(left, height, Math.max(1, right - left - (step > 6 ? 1 : 0)), -height * share(launch));
    }
  }
  /** @param {number} launch @param {string} colour @param {number} thickness */
  const mark = (launch, colour, thickness) => {
    context.fillStyle = colour;
    context.fillRect((launch + 0.5) * step - thickness / 2, 0, thickness, height);
  };
  if (data.failedLaunch !== null) mark(data.failedLaunch, "#c4183c", 4);
  mark(slider.valueAsNumber, "#1d232b", 1.5);
}

function showCharts() {
  const isTimed = launches.microseconds.some((time) => time !== null);
  const values = isTimed ? launches.microseconds.map((time) => time ?? 0) : launches.changed;
  const most = largest(values), pool = largest(launches.pool);
  byId("timeline-scale").textContent =
    `${isTimed ? "Microseconds on the device" : "Words changed"}, on a logarithmic scale up to ${number(most)}`;
  byId("occupancy-scale").textContent =
    pool > 0 ? `At most ${number(largest(launches.inUse))} blocks in use, in a pool of up to ${number(pool)}` : "The trace declares no pool";
  chart("timeline", [{
    share: (launch) => Math.log(values[launch] + 1.5) / Math.log(most + 1.5),
    colour: (launch) => kernelColour(launches.kernel[launch]),
  }]);
  chart("occupancy", [
    { share: (launch) => launches.pool[launch] / pool, colour: () => "#eceef1" },
    { share: (launch) => launches.inUse[launch] / pool, colour: () => "#6f9bdc" },
  ]);
}

/** All the changes of holder, in order: first each one's block, then each one's holder. */
async function unpackChanges() {
  const packed = await (await fetch(data.blocks.packed)).blob();
  const words = new Uint32Array(await new Response(packed.stream().pipeThrough(new DecompressionStream("gzip"))).arrayBuffer());
  const halves = [words.subarray(0, words.length / 2), words.subarray(words.length / 2)];
  for (const half of halves) for (let at = 1; at < half.length; at++) half[at] += half[at - 1];
  return halves;
}

const holders = new Uint32Array(data.blocks.span);
const columns = Math.max(16, Math.ceil(Math.sqrt(holders.length * 1.4)));
const rows = Math.max(1, Math.ceil(holders.length / columns));

/** @param {Uint32Array[]} changes @param {number} owner The handle plus one to pick out, or 0. */
function showMap([blocks, newHolders], owner = 0) {
  const end = data.blocks.counts.slice(0, slider.valueAsNumber + 1).reduce((a, b) => a + b, 0);
  holders.fill(0);
  for (let change = 0; change < end; change++) holders[blocks[change]] = newHolders[change];
  const image = new ImageData(columns, rows), totals = data.roles.map(() => 0);
  holders.forEach((holder, block) => {
    const role = holder % (1 << ROLE_BITS), own = holder >>> ROLE_BITS;
    // Neighbouring owners get different shades.
    const shade = own === 0 ? 1 : 1 - ((own * 7) % 4) * 0.06;
    for (let channel = 0; channel < 3; channel++) image.data[4 * block + channel] = ROLE_COLOURS[role][channel] * shade;
    image.data[4 * block + 3] = owner === 0 || own === owner ? 255 : 60;
    totals[role]++;
  });
  blankCanvas("map", columns, rows).putImageData(image, 0, 0);
  legend("role-legend", data.roles.map((role, at) =>
    [at === 0 ? role : `${role} ${number(totals[at] * data.blocks.stride)}`, `rgb(${ROLE_COLOURS[at]})`]));
}

/** @param {Uint32Array[]} changes @param {number} launch */
function select(changes, launch) {
  slider.value = String(launch);
  const at = slider.valueAsNumber, time = launches.microseconds[at];
  byId("selected").replaceChildren();
  append(byId("selected"), "b", `Launch ${at}: ${data.kernels[launches.kernel[at]]}`);
  byId("selected").append([
    launches.overflowed[at] ? " (overflowed)" : "",
    `${number(launches.groups[at])} work-groups`,
    `${number(launches.taken[at])} blocks taken`,
    `${number(launches.freed[at])} freed`,
    `${number(launches.inUse[at])} in use`,
    `${number(launches.changed[at])} words changed`,
    time === null ? "not replayed" : `${number(time)} µs`,
  ].join(", "));
  byId("children").textContent = data.families[at] ?? "";
  byId("block").textContent = "Point at a block to see its owner" +
    (data.blocks.stride > 1 ? `. One block in ${data.blocks.stride} is shown` : "");
  showCharts();
  showMap(changes);
}

/** @param {Uint32Array[]} changes */
function listen(changes) {
  slider.oninput = onresize = () => select(changes, slider.valueAsNumber);
  for (const element of [byId("timeline"), byId("occupancy")]) {
    element.onpointerdown = element.onpointermove = ({ buttons, offsetX }) => {
      if (buttons) select(changes, Math.floor((offsetX / element.clientWidth) * count));
    };
  }
  const map = byId("map");
  map.onpointerleave = () => select(changes, slider.valueAsNumber);
  map.onpointermove = ({ offsetX, offsetY }) => {
    const block = Math.floor((offsetY / map.clientHeight) * rows) * columns + Math.floor((offsetX / map.clientWidth) * columns);
    const holder = holders[block] ?? 0, owner = holder >>> ROLE_BITS;
    byId("block").textContent =
      `Block ${block * data.blocks.stride}: ${data.roles[holder % (1 << ROLE_BITS)]}${owner ? ` of handle ${owner - 1}` : ""}`;
    showMap(changes, owner);
  };
}

showVerdict();
if (data.pictures) showPictures(data.pictures);
byId("launches").hidden = count === 0;
byId("pool").hidden = holders.length === 0;
if (count > 0) {
  const changes = await unpackChanges();
  slider.max = String(count - 1);
  legend("kernel-legend", data.kernels.map((name, kernel) => [name, kernelColour(kernel)]));
  const linked = /^#launch=(\d+)$/.exec(location.hash);
  select(changes, linked ? Number(linked[1]) : (data.failedLaunch ?? launches.inUse.lastIndexOf(largest(launches.inUse))));
  listen(changes);
}
