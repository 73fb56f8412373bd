// Zoom and search. Names reach the page only through textContent, so they stay text.
"use strict";

const svg = document.documentElement;
const margin = Number(svg.dataset.margin);
const rowHeight = Number(svg.dataset.row);
const floor = Number(svg.getAttribute("height")) - Number(svg.dataset.bottom);
const boxes = document.getElementById("boxes");
const CHARACTER = 7.3;
const DRAWN_MIN = 0.5;

function linesOf(id) {
	return document.getElementById(id).textContent.split("\n").slice(0, -1);
}

const names = linesOf("names").map(line => ({ style: line.slice(0, 2), text: line.slice(2) }));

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

const reset = add(svg, "text", { id: "reset", x: 160, y: 47 }, "Reset zoom");
const matched = add(svg, "text", { id: "matched", y: 47 });
const details = add(svg, "text", { id: "details", x: margin, y: floor + 20 });
const field = add(svg, "foreignObject", { y: 31, width: 240, height: 24 });
const search = add(field, "input", { id: "search", placeholder: "Search: text or a regular expression" });

function share(count) {
	return `${count} ${svg.dataset.unit}, ${(100 * count / root.count).toFixed(2)}%`;
}

function describe(node) {
	return `${node.name.text}${node.name.style[0] === "k" ? " [kernel]" : ""} (${share(node.count)})`;
}

function drawBox(node, x, width, extra) {
	const y = floor - (node.row + 1) * rowHeight;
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

function draw() {
	const width = Math.max(svg.getBoundingClientRect().width, 600) - 2 * margin;
	const scale = width / focus.count;

	field.setAttribute("x", margin + width - 240);
	matched.setAttribute("x", margin + width - 250);
	reset.style.display = focus === root ? "none" : "";
	boxes.replaceChildren();
	for (let node = focus.parent; node; node = node.parent)
		drawBox(node, margin, width, " above");
	walk(focus, node => {
		if (!(node.count * scale >= DRAWN_MIN))
			return false;
		drawBox(node, margin + (node.start - focus.start) * scale, node.count * scale, "");
		return true;
	});
}

function zoom(node) {
	focus = node;
	draw();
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

function nodeAt(event) {
	return nodeOf.get(event.target.parentNode);
}

boxes.addEventListener("click", event => zoom(nodeAt(event)));
boxes.addEventListener("mouseover", event => { details.textContent = describe(nodeAt(event)); });
boxes.addEventListener("mouseout", () => { details.textContent = ""; });
reset.addEventListener("click", () => zoom(root));
search.addEventListener("input", () => find(search.value));
window.addEventListener("resize", draw);
window.addEventListener("keydown", event => {
	if (event.key === "Escape") {
		search.value = "";
		focus = root;
		find("");
	} else if (event.target !== search &&
		   (event.key === "/" || (event.key === "f" && (event.ctrlKey || event.metaKey)))) {
		event.preventDefault();
		search.focus();
	}
});

svg.setAttribute("width", "100%");
draw();
