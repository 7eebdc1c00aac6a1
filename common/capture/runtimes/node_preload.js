// Loaded into every thread of Node. It writes PID.TID.N.cpuprofile beside itself.
/* eslint-env node */
"use strict";

const fs = require("fs");
const path = require("path");
const separateInlined = require("./inlining.cjs");

// A test may put a mock in its place.
const { writeFileSync } = fs;

const [mode, hertz] = path.basename(__filename, ".cjs").split("-");
const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"];
const SAVE = "perfctl.save";

// V8 samples by the clock, so waiting for a child would look like work.
function markWaits(profile) {
    const waits = new Set();
    for (const { id, callFrame, children = [] } of profile.nodes) {
        const spawns = callFrame.functionName === "spawnSync";
        if (waits.has(id) || (spawns && callFrame.url === "node:internal/child_process")) {
            callFrame.functionName = "(idle)";
            children.forEach(child => waits.add(child));
        }
    }
}

// Runs in a thread of its own, and interrupts the main one once the file `stop` is there.
function saveOnRequest(folder, key) {
    const fs = require("fs");
    fs.writeFileSync("/proc/thread-self/comm", "profile-saver");
    const timer = setInterval(() => {
        if (fs.existsSync(`${folder}/stop`)) {
            clearInterval(timer);
            const session = new (require("inspector").Session)();
            session.connectToMainThread();
            session.post("Runtime.evaluate", { expression: `process[Symbol.for("${key}")]()` });
            session.disconnect();
        }
    }, 50);
}

function record() {
    const { Worker, isMainThread } = require("worker_threads");
    const session = new (require("inspector").Session)();
    const [pid, , tid] = fs.readlinkSync("/proc/thread-self").split("/");
    const marker = `${__dirname}/${pid}.recording`;
    let saved = 0;

    // Within a thread, the inspector answers at once.
    function ask(method, parameters) {
        let answer;
        session.post(method, parameters, (error, result) => (answer = result));
        return answer;
    }

    // Nothing that goes wrong here may change how the program ends.
    function save() {
        try {
            const { nodes, startTime, endTime } = ask("Profiler.stop").profile;
            const profile = { nodes, startTime, endTime };
            markWaits(profile);
            ask("Debugger.enable");
            separateInlined(profile, ask);
            ask("Debugger.disable");
            const file = `${__dirname}/${pid}.${tid}.${saved++}.cpuprofile`;
            writeFileSync(file, JSON.stringify(profile));
        } catch (error) {
            return;
        }
    }

    // The program's own listeners see no other, and without any the signal ends it as usual.
    function onSignal(signal) {
        save();
        process.removeListener(signal, onSignal);
        if (process.listenerCount(signal) === 0) {
            process.kill(process.pid, signal);
        } else {
            session.post("Profiler.start");
        }
    }

    function onRequest() {
        save();
        SIGNALS.forEach(signal => process.removeListener(signal, onSignal));
        fs.unlinkSync(marker);
    }

    session.connect();
    process.on("exit", save);
    if (isMainThread) {
        SIGNALS.forEach(signal => process.prependListener(signal, onSignal));
    }
    if (isMainThread && mode === "stoppable") {
        Object.defineProperty(process, Symbol.for(SAVE), { value: onRequest });
        fs.writeFileSync(marker, "");
        const code = `(${saveOnRequest})(${JSON.stringify(__dirname)}, "${SAVE}")`;
        new Worker(code, { eval: true, env: {}, execArgv: [] }).on("error", () => {}).unref();
    }
    session.post("Profiler.enable");
    session.post("Profiler.setSamplingInterval", { interval: Math.ceil(1e6 / hertz) });
    session.post("Profiler.start");
}

try {
    record();
} catch (error) {
    // A Node without its inspector, or without leave to use it, runs unrecorded.
}
