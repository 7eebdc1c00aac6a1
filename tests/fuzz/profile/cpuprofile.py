from pathlib import Path


def seeds(scratch: Path) -> list[bytes]:
    nodes = (b'{"nodes":[{"id":1,"callFrame":{"functionName":"(root)"},"children":[2]},'
             b'{"id":2,"hitCount":2,"positionTicks":[{"line":4,"ticks":2}],"callFrame":'
             b'{"functionName":"f\\u00e9\\ud83d\\ude00\\n","url":"file:///a.js","lineNumber":1}},'
             b'{"id":3,"parent":2,"callFrame":{"functionName":"","url":"b.js"}}]')
    return [nodes + b',"samples":[2,3,2],"timeDeltas":[5,-1,7.5]}',
            nodes + b',"startTime":1,"endTime":9e3}']
