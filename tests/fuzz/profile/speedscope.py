from pathlib import Path


def seeds(scratch: Path) -> list[bytes]:
    return [b'{"shared":{"frames":[{"name":"f","file":"a","line":1},{"name":"f","file":"a",'
            b'"line":2}]},"profiles":[{"unit":"seconds","samples":[[0,1],[]],"weights":[0.5,1]},'
            b'{"unit":"nanoseconds","name":"t","endValue":9,"events":['
            b'{"type":"O","frame":0,"at":1},'
            b'{"type":"O","frame":1,"at":2},{"type":"C","frame":1,"at":3}]}]}']
