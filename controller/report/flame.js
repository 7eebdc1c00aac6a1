// Zoom, search and details for the frames that flame_frames.c writes.
"use strict";

const LEAST_LABEL_COLUMNS = 3;
const THIN_FRAME = 4;

const group = document.getElementById("frames");
const searchBox = document.getElementById("search");
const matchedText = document.getElementById("matched");
const resetButton = document.getElementById("reset");
const details = document.getElementById("details");

const left = Number(group.dataset.left);
const span = Number(group.dataset.span);
const padding = Number(group.dataset.padding);
const labelSize = Number(group.getAttribute("font-size"));
const hint = details.textContent;

// Depth first, so a frame's descendants are those from its `index` up to its `end`.
const frames = readFrames();
const frameOfElement = new Map(frames.map((frame) => [frame.element, frame]));
let zoomed = frames[0];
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
        open.push(frame);
    }
    return all;
}

function contains(outer, inner) {
    return outer.index <= inner.index && inner.index < outer.end;
}

function columnsIn(pixels, fontSize) {
    return fontSize > 0 ? Math.floor(pixels / (fontSize * Number(group.dataset.character))) : 0;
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

function fitName(frame, columns) {
    let name = (frame.name.length > columns && frame.element.dataset.short) || frame.name;
    while (name.length > columns && /^\w+::/.test(name)) {
        name = name.slice(name.indexOf("::") + 2);
    }
    return fit(name, columns);
}

function addLabel(frame) {
    const middle = frame.rect.y.baseVal.value + frame.rect.height.baseVal.value / 2;
    frame.label = document.createElementNS(group.namespaceURI, "text");
    frame.label.setAttribute("y", middle + labelSize * 0.3);
    frame.element.appendChild(frame.label);
}

function place(frame, x, width) {
    frame.rect.setAttribute("x", x.toFixed(2));
    frame.rect.setAttribute("width", width.toFixed(2));
    frame.rect.classList.toggle("thin", width < THIN_FRAME);
    const columns = columnsIn(width - 2 * padding, labelSize);
    const labeled = columns >= LEAST_LABEL_COLUMNS;
    if (labeled && !frame.label) {
        addLabel(frame);
    }
    if (frame.label) {
        frame.label.setAttribute("x", (x + padding).toFixed(2));
        frame.label.textContent = labeled ? fitName(frame, columns) : "";
    }
}

function zoom(target) {
    zoomed = target;
    const scale = span / target.share;
    for (const frame of frames) {
        const inside = contains(target, frame);
        const ancestor = !inside && contains(frame, target);
        frame.element.classList.toggle("hidden", !inside && !ancestor);
        frame.element.classList.toggle("ancestor", ancestor);
        if (inside) {
            place(frame, left + (frame.start - target.start) * scale, frame.share * scale);
        } else if (ancestor) {
            place(frame, left, span);
        }
    }
    resetButton.disabled = target === frames[0];
    showMatchedShare();
}

// A match inside another match counts once.
function matchedPercent(within) {
    let share = 0;
    for (let index = within.index; index < within.end; ) {
        const frame = frames[index];
        share += frame.matches ? frame.share : 0;
        index = frame.matches ? frame.end : index + 1;
    }
    return `${((100 * share) / within.share).toFixed(1)}%`;
}

function showMatchedShare() {
    const bound = group.dataset.omits === "true" ? "at least " : "";
    const ofZoom = zoomed === frames[0] ? "" : ` (${matchedPercent(zoomed)} of the zoom)`;
    const text = `Matched: ${bound}${matchedPercent(frames[0])}${ofZoom}`;
    matchedText.textContent = isMatch ? text : "";
}

function highlight(test) {
    isMatch = test;
    for (const frame of frames.slice(1)) {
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
    if (frames.slice(1).some(holdsQuery)) {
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
    if (!frame) {
        details.textContent = hint;
        return;
    }
    const columns = columnsIn(span, Number(details.getAttribute("font-size")));
    const name = fitName(frame, Math.max(columns - frame.figures.length, columns >> 1));
    details.textContent = fit(name + frame.figures, columns);
}

function frameAt(event) {
    return frameOfElement.get(event.target.parentNode);
}

function onClick(event) {
    const { category, function: name } = event.target.parentNode.dataset || {};
    if (frameAt(event)) {
        zoom(frameAt(event));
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
    } else if (event.key === "Escape") {
        searchBox.blur();
        if (isMatch) {
            search("");
        } else {
            zoom(frames[0]);
        }
    }
}

document.documentElement.addEventListener("click", onClick);
window.addEventListener("keydown", onKey);
group.addEventListener("mouseover", (event) => showDetails(frameAt(event)));
group.addEventListener("mouseleave", () => showDetails(null));
searchBox.addEventListener("input", () => search(searchBox.value));
resetButton.addEventListener("click", () => zoom(frames[0]));
