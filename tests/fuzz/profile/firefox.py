from pathlib import Path


def seeds(scratch: Path) -> list[bytes]:
    return [b'{"meta":{"sampleUnits":{"threadCPUDelta":"ns"}},"libs":[{"path":"/none"}],"shared":{'
            b'"stringArray":["f","0x10"],"sources":{"filename":[0]},"resourceTable":{"lib":[0]},'
            b'"funcTable":{"name":[0,1],"source":[0,0],"resource":[0,0],"flags":[8,4]},'
            b'"frameTable":{"func":[0,1],"line":[3,null],"address":[-1,16]},'
            b'"stackTable":{"frame":[0,1],"prefixOffset":[0,1]}},'
            b'"threads":[{"tid":"1","pid":1,"samples":{"stack":[1,null],"weight":[2,1]}}]}',
            b'{"threads":[],"processes":[{"libs":[{"start":16,"end":32,"path":"/none"}],"threads":['
            b'{"stringTable":["f (a.js:1:2)[3]","0x18","g (in b)"],'
            b'"frameTable":{"schema":{"location":0,"line":1},"data":[[0,4],[1],[2]]},'
            b'"stackTable":{"schema":{"prefix":0,"frame":1},"data":[[null,0],[0,1],[1,2]]},'
            b'"samples":{"schema":{"stack":0},"data":[[2],[0]]}}]}]}']
