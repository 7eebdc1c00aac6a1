from pathlib import Path


def seeds(scratch: Path) -> list[bytes]:
    return [b'[{"ph":"B","name":"a","ts":1,"pid":1,"tid":"t"},{"ph":"X","name":"b","ts":2,"dur":1},'
            b'{"ph":"E","ts":5,"pid":1,"tid":"t"},{"ph":"M","name":"thread_name","args":{}},',
            b'{"traceEvents":[{"ph":"P","name":"ProfileChunk","id":"0x1","args":{"data":{'
            b'"cpuProfile":{"nodes":[{"id":1,"callFrame":{"url":"a.js"}}],"samples":[1,1]},'
            b'"timeDeltas":[3,4],"lines":[0,7]}}}]}']
