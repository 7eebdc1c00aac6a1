/* eslint-env node */
// Drives `perfctl mcp` with an official client, for test_mcp.py. Each line of input is a JSON
// order, and gets one line of output.
"use strict";

const readline = require("readline");

const [perfctl, flavor] = process.argv.slice(2);

// The first shakes hands; the second speaks only the stateless revision.
function makeClient() {
    const info = {name: "test", version: "1"};
    const options = {command: perfctl, args: ["mcp", "--max-wait", "10m"], env: process.env};
    if (flavor === "sdk") {
        const {Client} = require("@modelcontextprotocol/sdk/client/index.js");
        const {StdioClientTransport} = require("@modelcontextprotocol/sdk/client/stdio.js");
        const client = new Client(info);
        return [client, new StdioClientTransport(options),
            (params, extra) => client.callTool(params, undefined, extra)];
    }
    const {Client} = require("@modelcontextprotocol/client");
    const {StdioClientTransport} = require("@modelcontextprotocol/client/stdio");
    const client = new Client(info, {versionNegotiation: {mode: {pin: "2026-07-28"}}});
    return [client, new StdioClientTransport(options),
        (params, extra) => client.callTool(params, extra)];
}

async function carryOut(client, callTool, order) {
    if (order.method) {
        return client[order.method]();
    }
    const progress = [];
    const abort = new AbortController();
    const onprogress = (step) => {
        progress.push(step);
        if (order.abort) {
            abort.abort();
        }
    };
    const result = await callTool({name: order.tool, arguments: order.arguments},
        {onprogress, signal: abort.signal, timeout: 600000});
    return {...result, progress};
}

async function main() {
    const [client, transport, callTool] = makeClient();
    await client.connect(transport);
    for await (const line of readline.createInterface({input: process.stdin})) {
        const result = await carryOut(client, callTool, JSON.parse(line))
            .catch((error) => ({thrown: String(error)}));
        console.log(JSON.stringify(result));
    }
    await client.close();
}

main();
