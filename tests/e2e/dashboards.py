"""A dashboard as an HTTP client sees it, and rows that only a long life would give it."""

import http.client
import json
from collections import namedtuple
from urllib.parse import urlsplit

from programs import run

Answer = namedtuple("Answer", "status headers text")


class Site:
    """The dashboard that `perfctl ui` gives to the user of `home`."""

    def __init__(self, home):
        invitation = home.json("ui")
        self.url, self.token, self.port = (invitation[key] for key in ("url", "token", "port"))
        self.origin = f"http://127.0.0.1:{self.port}"

    def ask(self, path, method="GET", **headers):
        connection = http.client.HTTPConnection(urlsplit(self.origin).netloc, timeout=120)
        try:
            connection.request(method, path, headers={name.replace("_", "-"): value
                                                      for name, value in headers.items()})
            answer = connection.getresponse()
            return Answer(answer.status, answer.headers, answer.read().decode())
        finally:
            connection.close()

    def get(self, path, status=200, **headers):
        answer = self.ask(path, Authorization=f"Bearer {self.token}", **headers)
        assert answer.status == status, f"{path}: {answer.status}\n{answer.text}"
        return answer

    def json(self, path, **options):
        return json.loads(self.get(f"/api{path}", **options).text)


def psql_command(home):
    """Reaches the private cluster of a running controller, with the right to write."""
    sockets = next((home.path / "runtime").glob("*/.s.PGSQL.5432")).parent.resolve()
    return ["psql", "-XAtq", "-v", "ON_ERROR_STOP=1",
            f"host={sockets} dbname=postgres user=perfctl options=--search_path=perfctl_data"]


def psql(home, script):
    return run(*psql_command(home), input=script, timeout=3600).stdout


def add_intervals(home, session, count, labels, seconds=60, ending="now"):
    """Continuous profiles, each of half a core. They hold the session's first trace."""
    psql(home, f"""
        INSERT INTO continuous_profile (token, labels, host, pid, program, started_at, finished_at,
                                        samples, cpu_ns, blob)
        SELECT gen_random_uuid(), $json${json.dumps(labels)}$json$, 'host', 1, 'toy',
               timestamptz '{ending}' - i * interval '{seconds} s',
               timestamptz '{ending}' - (i - 1) * interval '{seconds} s',
               10, {seconds} * 5e8,
               (SELECT substring(encode(result, 'escape') FROM 'trace.@([0-9a-f]{{64}})') FROM task
                WHERE session = '{session}' AND purpose = 'trace' AND revision = 0)
        FROM generate_series({count}, 1, -1) i""")
