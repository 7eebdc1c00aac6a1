from pathlib import Path


def seeds(scratch: Path) -> list[bytes]:
    return [b"number of failed transactions: 1 (5%)\ntps = 12.5 (without initial connection)\n",
            b"  Socket errors: connect 0, read 5\nRequests/sec:  10.00\n",
            b'SET: rps=1\rSET: 5.00 requests per second\n"GET","inf","0"\n',
            b"  total time: 1.5s\n  total number of events: 30\n  ignored errors: 0 (0.00)\n",
            b"pkg: a\nBenchmarkA-2 \t 10\t 30 ns/op\nBM_a/8_median  1.5 us  1.4 us  30\n",
            b"a  time:   [1 ns 2 ns 3 ns]\ntest a ... bench: 1,234 ns/iter\n",
            b"A.b 1 avgt 5 1,5 us/op\n",
            b"Name (time in us) Min Median\n---\ntest_a[b c] 1.0 (1.0) 2.0 (1.0)\n---\n",
            b'{"results": [{"command": "a", "median": 1, "exit_codes": [0]}], "context": {},\n'
            b'"machine_info": {}, "benchmarks": [{"name": "a", "real_time": 1, "stats": {}}]}\n']
