// Zoom, search, details and the keyboard for the frames that frames.c writes.
"use strict";

// As in page.h and the files that use it.
const FONT_SIZE = 12;
const CHARACTER_WIDTH = 0.605;
const LABEL_PADDING = 3;
const LEAST_LABEL_COLUMNS = 3;
const READABLE_ROW = 16;
const LEAST_LABELED_ROW = 8;
const THIN_SHARE = 0.2;
const THIN_FRAME = 4;
const LEAST_WIDTH = 300;
const LINE = 20;
const LEGEND = { top: 92, cell: 230 };

const group = document.getElementById("frames");
const picture = group.ownerSVGElement;
const legend = Array.from(document.getElementById("legend").children);
const listed = Array.from(document.querySelectorAll("[data-function]"));
const searchBox = document.getElementById("search");
const matchedText = document.getElementById("matched");
const resetButton = document.getElementById("reset");
const details = document.getElementById("details");

const left = Number(group.dataset.left);
let span = Number(group.dataset.span);
const room = group.dataset.bottom - group.dataset.top;
const hint = details.textContent;
const headings = Array.from(picture.querySelectorAll("#title, #subtitle"),
    (line) => [line, line.textContent]);
const drawnLegendLines = legendLines();

// Depth first, so a frame's descendants are those from its `index` up to its `end`.
const allFrames = readFrames();
const frameOfElement = new Map(allFrames.map((frame) => [frame.element, frame]));
const levels = allFrames.reduce((most, frame) => Math.max(most, frame.depth + 1), 0);
let zoomed = allFrames[0];
let current = zoomed; // where the keyboard is
let isMatch = null;

function readFrame(element, index) {
    const lines = element.firstElementChild.textContent.split("\n");
    const category = lines.find((line, number) => number > 0 && line.startsWith("Category: "));
    const figuresAt = lines[0].lastIndexOf(" (");
    return {
        element,
        index,
        name: lines[0].slice(0, figuresAt),
        figures: [lines[0].slice(figuresAt), ...lines.slice(1)].join(" \u00b7 "),
        category: category && category.slice("Category: ".length),
        rect: element.children[1],
        label: element.children[2],
        depth: Number(element.dataset.depth),
        start: Number(element.dataset.start),
        share: Number(element.dataset.share),
    };
}

function readFrames() {
    const all = Array.from(group.children, readFrame);
    const open = [];
    for (const frame of all) {
        for (const closed of open.splice(frame.depth)) {
            closed.end = frame.index;
        }
        frame.end = all.length;
        frame.parent = open[frame.depth - 1];
        open.push(frame);
    }
    return all;
}

function contains(outer, inner) {
    return outer.index <= inner.index && inner.index < outer.end;
}

function columnsIn(pixels, fontSize) {
    return Math.floor(pixels / (fontSize * CHARACTER_WIDTH));
}

function fit(text, columns) {
    let used = 0;
    let kept = "";
    for (const character of text) {
        used += character.codePointAt(0) >= 0x2e80 ? 2 : 1;
        if (used > columns) {
            return kept + "\u2026";
        }
        kept += used < columns ? character : "";
    }
    return text;
}

function fitName({ name: whole, element }, columns) {
    let name = (whole.length > columns && element.dataset.short) || whole;
    while (name.length > columns && /^\w+::/.test(name)) {
        name = name.slice(name.indexOf("::") + 2);
    }
    return fit(name, columns);
}

function hasRoomForLabel(width, fontSize) {
    return columnsIn(width - 2 * LABEL_PADDING, fontSize) >= LEAST_LABEL_COLUMNS;
}

// The height of each level. Where not all can be readable, the room goes to the target, its caller
// and its wide descendants, so that zooming brings labels to any depth.
function rowHeights(target) {
    if (room / levels >= READABLE_ROW) {
        return new Array(levels).fill(room / levels);
    }
    const first = Math.max(target.depth - 1, 0);
    let last = target.depth;
    let count = 0;
    for (const frame of allFrames.slice(target.index, target.end)) {
        count = Math.max(count, frame.depth + 1);
        if (hasRoomForLabel((span * frame.share) / target.share, FONT_SIZE)) {
            last = Math.max(last, frame.depth);
        }
    }
    const wide = last + 1 - first;
    const forThin = Math.min((count - wide) * READABLE_ROW, room * THIN_SHARE);
    const row = Math.min(READABLE_ROW, Math.max((room - forThin) / wide, room / count));
    const thinRow = Math.min(row, (room - wide * row) / Math.max(count - wide, 1));
    return Array.from({ length: count }, (_, at) => (first <= at && at <= last ? row : thinRow));
}

function rowBoxes(heights) {
    let offset = 0;
    return heights.map((row) => {
        offset += row;
        const fromTop = group.dataset.inverted === "1" ? offset - row : room - offset;
        const height = row >= LEAST_LABELED_ROW ? row - 1 : Math.max(row, 0.01);
        return { y: Number(group.dataset.top) + fromTop, height };
    });
}

function place(frame, box, labelSize) {
    for (const [name, value] of Object.entries(box)) {
        frame.rect.setAttribute(name, value.toFixed(2));
    }
    frame.rect.classList.toggle("thin", Math.min(box.width, box.height) < THIN_FRAME);
    const tall = box.height >= Math.max(labelSize, LEAST_LABELED_ROW - 1);
    if (tall && hasRoomForLabel(box.width, labelSize)) {
        frame.label = frame.label || document.createElementNS(group.namespaceURI, "text");
        frame.label.setAttribute("x", (box.x + LABEL_PADDING).toFixed(2));
        frame.label.setAttribute("y", (box.y + box.height / 2 + labelSize * 0.3).toFixed(2));
        const columns = columnsIn(box.width - 2 * LABEL_PADDING, labelSize);
        frame.label.textContent = fitName(frame, columns);
        frame.element.appendChild(frame.label);
    } else if (frame.label) {
        frame.label.remove();
    }
}

function draw(target) {
    zoomed = target;
    const scale = span / target.share;
    const heights = rowHeights(target);
    const rows = rowBoxes(heights);
    const labelSize = Math.max(1, Math.min(FONT_SIZE, Math.floor(heights[target.depth] - 2)));
    group.setAttribute("font-size", labelSize);
    for (const frame of allFrames) {
        const inside = contains(target, frame);
        const ancestor = !inside && contains(frame, target);
        frame.element.classList.toggle("hidden", !inside && !ancestor);
        frame.element.classList.toggle("ancestor", ancestor);
        if (inside || ancestor) {
            const x = inside ? left + (frame.start - target.start) * scale : left;
            const width = inside ? frame.share * scale : span;
            place(frame, { x, width, ...rows[frame.depth] }, labelSize);
        }
    }
    resetButton.disabled = target === allFrames[0];
    showMatchedShare();
}

function zoom(target) {
    draw(target);
    select(target);
    target.rect.scrollIntoView({ block: "nearest", inline: "nearest" });
}

function legendColumns() {
    return Math.max(1, Math.floor(span / LEGEND.cell));
}

function legendLines() {
    return Math.ceil(legend.length / legendColumns());
}

// What is under the legend moves by the lines that it gains or loses.
function followWindow() {
    picture.setAttribute("width", "100%");
    picture.removeAttribute("viewBox");
    const before = span;
    span = Math.max(picture.getBoundingClientRect().width, LEAST_WIDTH) - 2 * left;
    const columns = legendColumns();
    legend.forEach((entry, at) => entry.setAttribute("transform", `translate(${
        left + (at % columns) * Math.floor(span / columns)} ${
        LEGEND.top + Math.floor(at / columns) * LINE})`));
    const shift = (legendLines() - drawnLegendLines) * LINE;
    for (const part of picture.querySelectorAll("#frames, #details, #hottest")) {
        part.setAttribute("transform", `translate(0 ${shift})`);
    }
    picture.querySelector("foreignObject").setAttribute("width", span);
    for (const [line, text] of headings) {
        line.textContent = fit(text, columnsIn(span, line.getAttribute("font-size")));
    }
    for (const element of listed) {
        const label = element.lastChild;
        label.textContent = fitName({ name: element.dataset.function, element },
            columnsIn(left + span - label.getAttribute("x"), FONT_SIZE));
    }
    if (span !== before) {
        draw(zoomed);
        showDetails(null);
    }
    const last = (document.getElementById("hottest") || details).getBBox();
    const flameHeight = Math.ceil(last.y + last.height + shift + left);
    picture.setAttribute("height", flameHeight);
    parent.postMessage({ flameHeight }, "*"); // for its frame in the dashboard or the report
}

// A match inside another match counts once.
function matchedPercent(within) {
    let share = 0;
    for (let index = within.index; index < within.end; ) {
        const frame = allFrames[index];
        share += frame.matches ? frame.share : 0;
        index = frame.matches ? frame.end : index + 1;
    }
    return `${((100 * share) / within.share).toFixed(1)}%`;
}

function showMatchedShare() {
    const bound = group.dataset.omits === "1" ? "at least " : "";
    const ofZoom = zoomed === allFrames[0] ? "" : ` (${matchedPercent(zoomed)} of the zoom)`;
    const text = `Matched: ${bound}${matchedPercent(allFrames[0])}${ofZoom}`;
    matchedText.textContent = isMatch ? text : "";
}

function highlight(test) {
    isMatch = test;
    for (const frame of allFrames.slice(1)) {
        frame.matches = Boolean(test && test(frame));
        frame.element.classList.toggle("match", frame.matches);
    }
    group.classList.toggle("searching", Boolean(test));
    showMatchedShare();
}

// Names are full of brackets, so the query is plain text if any name holds it, and otherwise a
// regular expression. Case matters only if it has a capital.
function matcherFor(query) {
    const anyCase = query === query.toLowerCase();
    const holdsQuery = (frame) => (anyCase ? frame.name.toLowerCase() : frame.name).includes(query);
    if (allFrames.slice(1).some(holdsQuery)) {
        return holdsQuery;
    }
    try {
        const pattern = new RegExp(query, anyCase ? "i" : "");
        return (frame) => pattern.test(frame.name);
    } catch (notAPattern) {
        return holdsQuery;
    }
}

function search(query) {
    searchBox.value = query;
    highlight(query === "" ? null : matcherFor(query));
}

// A second click on a category or a listed function clears its highlight.
function toggleHighlight(text, test) {
    const clearing = isMatch !== null && searchBox.value === text;
    searchBox.value = clearing ? "" : text;
    highlight(clearing ? null : test);
}

function showDetails(frame) {
    details.classList.toggle("active", Boolean(frame));
    const columns = columnsIn(span, FONT_SIZE);
    if (!frame) {
        details.textContent = fit(hint, columns);
        return;
    }
    const name = fitName(frame, Math.max(columns - frame.figures.length, columns >> 1));
    details.textContent = fit(name + frame.figures, columns);
}

function select(frame) {
    current.element.classList.remove("current");
    current = frame;
    current.element.classList.add("current");
    showDetails(document.activeElement === group ? current : null);
}

// Sideways along a level, down to the caller, or up to the widest callee; among those in view.
function neighbor(key) {
    const level = (depth) => allFrames.filter((frame) => frame.depth === depth &&
        (contains(zoomed, frame) || contains(frame, zoomed)));
    const row = level(current.depth);
    const callees = level(current.depth + 1).filter((frame) => frame.parent === current);
    const [up, down] = [callees.sort((a, b) => b.share - a.share)[0], current.parent];
    const inverted = group.dataset.inverted === "1";
    return {
        ArrowLeft: row[row.indexOf(current) - 1],
        ArrowRight: row[row.indexOf(current) + 1],
        ArrowUp: inverted ? down : up,
        ArrowDown: inverted ? up : down,
    }[key] || current;
}

function choose(element) {
    const { category, function: name } = element.dataset || {};
    if (frameOfElement.has(element)) {
        zoom(frameOfElement.get(element));
    } else if (category !== undefined) {
        toggleHighlight(category, (frame) => frame.category === category);
    } else if (name !== undefined) {
        toggleHighlight(name, (frame) => frame.name === name);
    }
}

function onKey(event) {
    const findKey = (event.ctrlKey || event.metaKey) && event.key.toLowerCase() === "f";
    if (findKey || (event.key === "/" && event.target !== searchBox)) {
        event.preventDefault();
        searchBox.focus();
        searchBox.select();
    } else if (event.key === "Enter") {
        choose(event.target === group ? current.element : event.target);
    } else if (event.key.startsWith("Arrow") && event.target === group && !event.altKey) {
        event.preventDefault();
        select(neighbor(event.key));
        current.rect.scrollIntoView({ block: "nearest", inline: "nearest" });
    } else if (event.key === "Escape") {
        searchBox.blur();
        if (isMatch) {
            search("");
        } else {
            zoom(allFrames[0]);
        }
    }
}

function pathOf(frame) {
    return allFrames.filter((other) => contains(other, frame)).map(({ name }) => name);
}

// As far along the path as this picture has frames.
function follow(path) {
    return allFrames.reduce((found, frame) =>
        (frame.parent === found && frame.name === path[frame.depth] ? frame : found));
}

// With these two, the dashboard hands the reader's place on to a newer picture.
window.savePlace = () => ({
    zoomed: pathOf(zoomed),
    current: pathOf(current),
    query: searchBox.value,
    isMatch,
    focused: document.hasFocus() && (document.activeElement === searchBox ? "search" : "frames"),
});
window.restorePlace = (saved) => {
    draw(follow(saved.zoomed));
    searchBox.value = saved.query;
    highlight(saved.isMatch);
    if (saved.focused) {
        document.getElementById(saved.focused).focus({ preventScroll: true });
    }
    select(follow(saved.current));
};

for (const entry of picture.querySelectorAll("[data-category], [data-function]")) {
    entry.setAttribute("tabindex", 0);
    entry.setAttribute("role", "button");
}
details.setAttribute("role", "status");
if (picture.dataset.follows === "1") {
    followWindow();
    window.addEventListener("resize", followWindow);
    window.addEventListener("message", ({ data }) => data === "height" && followWindow());
}
picture.addEventListener("click", (event) => choose(event.target.parentNode));
for (const kind of ["focus", "blur"]) {
    group.addEventListener(kind, () => select(current));
}
window.addEventListener("keydown", onKey);
group.addEventListener("mouseover",
    (event) => showDetails(frameOfElement.get(event.target.parentNode)));
group.addEventListener("mouseleave", () => showDetails(null));
searchBox.addEventListener("input", () => search(searchBox.value));
resetButton.addEventListener("click", () => zoom(allFrames[0]));
