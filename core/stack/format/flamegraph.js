// Zoom and search. Names reach the page only through textContent, so they stay text.
"use strict";

const svg = document.documentElement;
const margin = Number(svg.dataset.margin);
const rowHeight = Number(svg.dataset.row);
const boxes = document.getElementById("boxes");
const CHARACTER = 7.3;
const DRAWN_MIN = 0.5;

function linesOf(id) {
	return document.getElementById(id).textContent.split("\n").slice(0, -1);
}

const names = linesOf("names").map(line => line.split("\t")).map(([style, text]) => ({ style, text }));

// The stacks are sorted, so each one continues the rightmost path of the tree.
function buildTree() {
	const path = [{ name: { style: "l0", text: "all" }, row: 0, start: 0, count: 0, children: [] }];

	for (const line of linesOf("stacks")) {
		const [count, shared, ...rest] = line.split(" ").map(Number);

		path.length = shared + 1;
		for (const index of rest) {
			const parent = path[path.length - 1];
			const node = { name: names[index], parent, row: path.length, start: path[0].count,
				       count: 0, children: [] };

			parent.children.push(node);
			path.push(node);
		}
		for (const node of path)
			node.count += count;
	}
	return path[0];
}

function add(parent, tag, attributes, text) {
	const namespace = tag === "input" ? "http://www.w3.org/1999/xhtml" : svg.namespaceURI;
	const element = parent.appendChild(document.createElementNS(namespace, tag));

	for (const [key, value] of Object.entries(attributes))
		element.setAttribute(key, value);
	if (text !== undefined)
		element.textContent = text;
	return element;
}

// Depth first, without recursion. `visit` says whether to go on into a node's children.
function walk(from, visit) {
	for (const pending = [from]; pending.length;) {
		const node = pending.pop();

		if (visit(node))
			node.children.forEach(child => pending.push(child));
	}
}

const root = buildTree();
const nodeOf = new WeakMap();
let focus = root;

// Moved to the end, the bar lies over the boxes that scroll beneath it.
const bar = svg.appendChild(document.getElementById("bar"));
const legend = document.getElementById("legend").getBBox();
const reset = add(bar, "text", { id: "reset", x: legend.x + legend.width + 28, y: 47 }, "Reset zoom");
const matched = add(bar, "text", { id: "matched", y: 47 });
const details = add(svg, "text", { id: "details", x: margin });
const field = add(bar, "foreignObject", { y: 31, width: 240, height: 24 });
const search = add(field, "input", { id: "search", placeholder: "Search: text or a regular expression" });

function amount(count) {
	const unit = svg.dataset.unit;
	const power = Math.floor(Math.log2(count) / 10);

	if (unit === "ns" && count >= 1e9)
		return `${(count / 1e9).toFixed(3)} s`;
	if (unit === "ns")
		return count >= 1e6 ? `${(count / 1e6).toFixed(1)} ms` : `${(count / 1e3).toFixed(1)} us`;
	if (unit === "bytes" && power > 0)
		return `${(count / 1024 ** power).toFixed(1)} ${" KMGTPE"[power]}iB`;
	return `${count} ${unit === "bytes" && count === 1 ? "byte" : unit}`;
}

function share(count) {
	return `${amount(count)}, ${(100 * count / root.count).toFixed(2)}%`;
}

function describe(node) {
	return `${node.name.text}${node.name.style[0] === "k" ? " [kernel]" : ""} (${share(node.count)})`;
}

function drawBox(node, x, y, width) {
	const extra = node.row < focus.row ? " above" : "";
	const group = add(boxes, "g", { class: node.name.style + extra + (node.name.hit ? " match" : "") });

	add(group, "title", {}, describe(node));
	add(group, "rect", { x, y, width, height: rowHeight - 1 });
	if (width > 4 * CHARACTER) {
		const room = Math.floor((width - 6) / CHARACTER);
		const letters = [...node.name.text];

		add(group, "text", { x: x + 3, y: y + 12 },
		    letters.length > room ? letters.slice(0, room - 1).join("") + "\u2026" : node.name.text);
	}
	nodeOf.set(group, node);
}

// The picture is only as tall as what is wide enough to see.
function draw() {
	const width = Math.max(svg.getBoundingClientRect().width, 600) - 2 * margin;
	const scale = width / focus.count;
	const shown = [];

	for (let node = focus.parent; node; node = node.parent)
		shown.push(node);
	walk(focus, node => node.count * scale >= DRAWN_MIN && shown.push(node));
	const rows = 1 + shown.reduce((most, node) => Math.max(most, node.row), 0);
	const floor = Number(svg.dataset.top) + rows * rowHeight;

	svg.setAttribute("height", floor + Number(svg.dataset.bottom));
	details.setAttribute("y", floor + 20);
	field.setAttribute("x", margin + width - 240);
	matched.setAttribute("x", margin + width - 250);
	reset.style.display = focus === root ? "none" : "";
	boxes.replaceChildren();
	for (const node of shown)
		drawBox(node, margin + Math.max(node.start - focus.start, 0) * scale,
			floor - (node.row + 1) * rowHeight, Math.min(node.count * scale, width));
}

// Wide boxes are at the bottom, and the top of a tall graph is all but empty.
function zoom(node) {
	focus = node;
	draw();
	window.scrollTo(0, Number(svg.getAttribute("height")) - node.row * rowHeight - window.innerHeight);
}

// A C++ name is seldom the regular expression that its user means, so plain text matches too.
function find(text) {
	let expression = null;
	let count = 0;

	try {
		expression = new RegExp(text);
	} catch {
		// It is only text.
	}
	for (const name of names)
		name.hit = text !== "" && (name.text.includes(text) || Boolean(expression?.test(name.text)));
	walk(root, node => {
		count += node.name.hit ? node.count : 0;
		return !node.name.hit;
	});
	matched.textContent = text && root.count ? `Matched: ${share(count)}` : "";
	draw();
}

// After a redraw, an event may arrive for a box that is no longer there.
function onBox(type, act) {
	boxes.addEventListener(type, event => {
		if (nodeOf.has(event.target.parentNode))
			act(nodeOf.get(event.target.parentNode));
	});
}

onBox("click", zoom);
onBox("mouseover", node => { details.textContent = describe(node); });
boxes.addEventListener("mouseout", () => { details.textContent = ""; });
reset.addEventListener("click", () => zoom(root));
search.addEventListener("input", () => find(search.value));
window.addEventListener("resize", draw);
window.addEventListener("scroll", () => bar.setAttribute("transform", `translate(0 ${window.scrollY})`));
window.addEventListener("keydown", event => {
	if (event.key === "Escape") {
		search.value = "";
		find("");
		zoom(root);
	} else if (event.target !== search &&
		   (event.key === "/" || (event.key === "f" && (event.ctrlKey || event.metaKey)))) {
		event.preventDefault();
		search.focus();
	}
});

svg.setAttribute("width", "100%");
zoom(root);
