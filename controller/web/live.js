// What needs the controller: keeping the page up to date, and fetching logs and flame graphs.
/* global enhance, showTip */
"use strict";

const POLL_MS = 2000;
const HIDDEN_POLL_MS = 20000;
const LOG_TAIL = 200000;

const main = document.querySelector("main");
const connection = document.getElementById("connection");
const served = new Map(); // each section as the controller last sent it, by id
let flamePlace = null;

// The cookie holds it from here on, so it need not stay in the address bar or the history.
function forgetToken() {
    const url = new URL(location.href);
    if (url.searchParams.has("token")) {
        url.searchParams.delete("token");
        history.replaceState(null, "", url);
    }
}

function loadLog(log) {
    fetch(log.dataset.log)
        .then((answer) => answer.text())
        .catch(() => "The controller does not answer.")
        .then((text) => {
            log.textContent = text.length > LOG_TAIL ? `\u2026${text.slice(-LOG_TAIL)}` : text;
        });
}

// The new picture loads unseen, and then takes over the reader's place in the old one.
function swapFlame(holder, frame) {
    const old = holder.querySelector("iframe:not(.loading)");
    if (old && old.contentWindow.savePlace) {
        flamePlace = old.contentWindow.savePlace();
    }
    const answer = frame.contentDocument;
    if (!answer || answer.body) {
        const note = document.createElement("p");
        const cause = answer ? answer.body.textContent.trim() : "the controller does not answer";
        note.className = "empty note";
        note.textContent = `There is nothing to draw: ${cause}.`;
        holder.replaceChildren(note);
        served.delete("flame"); // so that the next news tries again
        return;
    }
    holder.querySelectorAll(":scope > :not(.loading)").forEach((shown) => shown.remove());
    frame.className = "";
    if (flamePlace && frame.contentWindow.restorePlace) {
        frame.contentWindow.restorePlace(flamePlace);
        flamePlace.focused = false;
    }
}

function showFlame(link) {
    const holder = document.querySelector(".flame");
    const frame = document.createElement("iframe");
    frame.title = `Flame graph: ${link.textContent}`;
    frame.className = "loading";
    frame.scrolling = "no";
    frame.src = link.href;
    holder.querySelectorAll(".loading").forEach((overtaken) => overtaken.remove());
    holder.append(frame);
    frame.addEventListener("load", () => swapFlame(holder, frame));
    for (const other of link.parentNode.children) {
        other.setAttribute("aria-current", other === link);
    }
}

// The one of this name, or else the first.
function showFlameNamed(section, name) {
    const links = Array.from(section.querySelectorAll("[data-flame]"));
    if (links.length > 0) {
        showFlame(links.find((link) => link.textContent === name) || links[0]);
    }
}

// What could be taken for `element`. Rows come and go, so its place does not tell which it is.
function lookalikes(section, element) {
    const key = (one) => one.getAttribute("href") || one.closest("[id]").id;
    return Array.from(section.querySelectorAll(element.localName))
        .filter((other) => key(other) === key(element));
}

function scrollables(section) {
    return Array.from(section.querySelectorAll(".scroll, .events, .log"));
}

// Keeps what the reader had opened, scrolled to and focused.
function replaceSection(old, fresh) {
    const active = old.contains(document.activeElement) && document.activeElement;
    const focused = active && lookalikes(fresh, active)[lookalikes(old, active).indexOf(active)];
    const places = scrollables(old).map((box) => [box.scrollLeft, box.scrollTop]);
    old.replaceWith(fresh);
    for (const opened of old.querySelectorAll("details[open]")) {
        const same = document.getElementById(opened.id);
        if (same) {
            same.querySelectorAll(".log").forEach((log) => log.replaceWith(opened.children[1]));
            same.open = true;
        }
    }
    scrollables(fresh).forEach((box, index) => box.scrollTo(...(places[index] || [0, 0])));
    if (focused) {
        focused.focus({ preventScroll: true });
    }
}

function update(page) {
    const sections = Array.from(page.querySelector("main").children);
    main.dataset.edition = page.querySelector("main").dataset.edition;
    const ids = sections.map((section) => section.id);
    for (const gone of Array.from(main.children).filter(({ id }) => !ids.includes(id))) {
        served.delete(gone.id);
        gone.remove();
    }
    sections.forEach((fresh, index) => {
        const old = document.getElementById(fresh.id);
        if (served.get(fresh.id) === fresh.outerHTML) {
            return;
        }
        if (old && old.querySelector(".loading")) {
            main.dataset.edition = "stale"; // asks again, rather than overtake a slow picture
            return;
        }
        served.set(fresh.id, fresh.outerHTML);
        enhance(fresh);
        const chosen = old && old.querySelector("[data-flame][aria-current=true]");
        if (chosen) { // only the tabs, since a frame that is moved loads anew
            replaceSection(chosen.parentNode, fresh.querySelector("nav"));
            showFlameNamed(old, chosen.textContent);
        } else if (old) {
            replaceSection(old, fresh);
        } else {
            main.insertBefore(fresh, main.children[index] || null);
            showFlameNamed(fresh);
        }
    });
    if (!main.querySelector(".mark.active")) {
        showTip(null);
    }
}

function say(state, text) {
    if (connection.textContent !== text) {
        connection.className = state;
        connection.textContent = text;
    }
}

// Asking also keeps a local controller from leaving.
async function poll() {
    try {
        const headers = { "If-None-Match": main.dataset.edition };
        const answer = await fetch(location.href, { headers });
        if (answer.ok) {
            update(new DOMParser().parseFromString(await answer.text(), "text/html"));
        }
        if (answer.ok || answer.status === 304) {
            say("good", "Live");
        } else {
            say("bad", answer.status === 401 ? "Signed out: run perfctl ui" : "Waiting for data");
        }
    } catch (unreachable) {
        say("bad", "Offline: run perfctl ui");
    }
    setTimeout(poll, document.hidden ? HIDDEN_POLL_MS : POLL_MS);
}

document.addEventListener("click", (event) => {
    const link = event.target.closest("[data-flame]");
    if (link && !event.ctrlKey && !event.metaKey && !event.shiftKey) {
        event.preventDefault();
        showFlame(link);
    }
});
document.addEventListener("toggle", ({ target }) => {
    if (target.matches(".task[open]")) {
        loadLog(target.querySelector("[data-log]"));
    }
}, true);

forgetToken();
for (const section of main.children) {
    served.set(section.id, section.outerHTML);
}
enhance(main);
showFlameNamed(main);
if (main.dataset.edition) {
    say("good", "Live");
    setTimeout(poll, POLL_MS);
}
