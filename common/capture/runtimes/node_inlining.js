// V8 charges a tick in inlined code to the function that it was inlined into, at the line of the
// inlined one, and without its file. This gives such ticks back to their own functions.
/* eslint-env node */
"use strict";

const DEEPEST = 4;

const append = (map, key, value) => (map.get(key) || map.set(key, []).get(key)).push(value);

// The functions that have run, by script and by name. `ask` sends a request to the inspector.
function survey(ask) {
    const byScript = new Map(), byName = new Map();
    for (const { scriptId, url, functions } of ask("Profiler.getBestEffortCoverage").result) {
        const script = { scriptId, url };
        for (const { functionName, ranges: [{ startOffset, endOffset, count }] } of functions) {
            const found = { script, functionName, startOffset, endOffset };
            append(byScript, scriptId, found);
            if (count > 0 && functionName) {
                append(byName, functionName.split(/[. ]/).pop(), found);
            }
        }
    }
    return { byScript, byName };
}

// Adds its text, and its first and last line, counted from 1.
function locate(ask, found) {
    const { script } = found;
    if (script.source === undefined) {
        script.source = ask("Debugger.getScriptSource", { scriptId: script.scriptId }).scriptSource;
        script.ends = [...script.source.matchAll(/\n|$/g)].map(match => match.index);
    }
    if (found.text === undefined) {
        found.text = script.source.slice(found.startOffset, found.endOffset);
        found.first = script.ends.findIndex(end => end >= found.startOffset) + 1;
        found.last = script.ends.findIndex(end => end >= found.endOffset) + 1;
    }
    return found;
}

// The calls that lead from `host` to the function with this line; empty if it is the host's own.
function findCalls(ask, known, host, line) {
    const holds = found => locate(ask, found).first <= line && line <= found.last;
    const isOwn = found => holds(found) && !known.byScript.get(found.script.scriptId).some(
        inner => inner.functionName && inner.startOffset > found.startOffset &&
            inner.endOffset <= found.endOffset && holds(inner) && inner.first > found.first);
    const paths = new Map([[host, []]]);
    for (const [found, path] of paths) {
        if (isOwn(found)) {
            return path;
        }
        found.callees = found.callees || [...new Set(found.text.match(/[\w$]+(?=\s*\()/g))]
            .flatMap(name => known.byName.get(name) || []);
        for (const callee of path.length < DEEPEST ? found.callees : []) {
            paths.set(callee, paths.get(callee) || [...path, callee]);
        }
    }
    return [];
}

function addCallee(profile, caller, { functionName, script: { scriptId, url }, first }) {
    const callFrame = { functionName, scriptId, url, lineNumber: first - 1 };
    const node = { id: profile.nodes.length + 1, callFrame, hitCount: 0, positionTicks: [] };
    profile.nodes.push(node);
    caller.children = [...caller.children || [], node.id];
    return node;
}

// Takes a profile without its list of samples, whose nodes are numbered from 1.
module.exports = function separateInlined(profile, ask) {
    const known = survey(ask);
    for (const node of profile.nodes.filter(each => each.positionTicks)) {
        const { functionName, scriptId, lineNumber, url } = node.callFrame;
        const host = !url.startsWith("node:") && (known.byScript.get(scriptId) || []).filter(
            found => found.functionName === functionName &&
                locate(ask, found).first <= Math.max(lineNumber + 1, 1) && lineNumber < found.last
        ).pop();
        node.positionTicks = node.positionTicks.filter(position => {
            const calls = host ? findCalls(ask, known, host, position.line) : [];
            const owner = calls.reduce((caller, found) => addCallee(profile, caller, found), node);
            if (owner !== node) {
                owner.positionTicks.push(position);
                owner.hitCount = position.ticks;
                node.hitCount -= position.ticks;
            }
            return owner === node;
        });
    }
};
