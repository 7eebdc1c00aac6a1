// What the dashboard and a report share: local times, tips on charts, and the keyboard.
// Every page can be read without it.
"use strict";

const tip = document.body.appendChild(document.createElement("div"));
tip.id = "tip";
tip.hidden = true;
tip.setAttribute("role", "status");
let activeMark = null;

function localTime(date, withDate) {
    const clock = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
    const year = date.getFullYear() === new Date().getFullYear() ? undefined : "numeric";
    const rest = withDate ? { year, month: "short", day: "numeric" } : { second: "2-digit" };
    return date.toLocaleString(undefined, { ...clock, ...rest });
}

// Prepares markup that has just arrived.
function enhance(root) {
    for (const time of root.querySelectorAll("time")) {
        const date = new Date(time.dateTime);
        const isOfToday = date.toDateString() === new Date().toDateString();
        time.title = time.textContent;
        time.textContent = localTime(date, !(isOfToday && time.closest(".events")));
    }
    for (const title of root.querySelectorAll(".mark > title")) {
        title.parentNode.setAttribute("aria-label", title.textContent);
        title.remove();
    }
    for (const chart of root.querySelectorAll(".chart > svg")) {
        chart.tabIndex = 0;
    }
}

function showTip(mark) {
    if (activeMark) {
        activeMark.classList.remove("active");
    }
    activeMark = mark;
    tip.hidden = !mark;
    if (!mark) {
        return;
    }
    mark.classList.add("active");
    tip.textContent = mark.getAttribute("aria-label").trim();
    const dot = mark.querySelector(".dot").getBoundingClientRect();
    const mostLeft = document.documentElement.clientWidth - tip.offsetWidth - 8;
    const left = Math.max(8, Math.min(dot.left + (dot.width - tip.offsetWidth) / 2, mostLeft));
    const above = dot.top - tip.offsetHeight - 10;
    tip.style.left = `${left + window.scrollX}px`;
    tip.style.top = `${(above >= 0 ? above : dot.bottom + 10) + window.scrollY}px`;
}

function stepThrough(items, current, step) {
    const index = items.indexOf(current);
    return items[Math.max(0, Math.min(index + step, items.length - 1))];
}

// A chart is one stop for Tab. The arrows go from point to point, and Enter follows one.
function onChartKey(event) {
    const marks = Array.from(event.target.querySelectorAll(".mark"));
    const step = { ArrowRight: 1, ArrowLeft: -1, End: Infinity, Home: -Infinity }[event.key];
    if (step) {
        event.preventDefault();
        showTip(stepThrough(marks, activeMark, step));
    } else if (event.key === "Enter" && marks.includes(activeMark)) {
        activeMark.dispatchEvent(new MouseEvent("click", { bubbles: true, cancelable: true }));
    }
}

function onKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("select, input")) {
        return;
    }
    if (event.key === "Escape") {
        showTip(null);
    } else if (event.key === "j" || event.key === "k") {
        const rows = Array.from(document.querySelectorAll("[data-row]"));
        if (rows.length > 0) {
            stepThrough(rows, document.activeElement, event.key === "j" ? 1 : -1).focus();
        }
    } else if (event.target.matches(".chart > svg")) {
        onChartKey(event);
    }
}

function openLinkedDetails() {
    const target = document.getElementById(location.hash.slice(1));
    if (target && target.matches("details")) {
        target.open = true;
    }
}

document.addEventListener("keydown", onKey);
document.addEventListener("pointerover", (event) => showTip(event.target.closest(".mark")));
document.addEventListener("focusout", () => showTip(null));
window.addEventListener("message", ({ source, data }) => {
    for (const frame of document.querySelectorAll(".flame iframe")) {
        if (frame.contentWindow === source) {
            frame.height = data.flameHeight;
        }
    }
});
// A picture that has loaded before this script told its height to no one.
for (const frame of document.querySelectorAll(".flame iframe")) {
    frame.contentWindow.postMessage("height", "*");
}
window.addEventListener("hashchange", openLinkedDetails);
if (document.body.classList.contains("report")) {
    enhance(document);
}
openLinkedDetails();
