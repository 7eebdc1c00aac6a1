from pathlib import Path


def seeds(scratch: Path) -> list[bytes]:
    ledger = Path(__file__).resolve().parents[3] / "docs/examples/ledger"
    files = [*ledger.glob("patches/*"), *ledger.glob("src/*.c")]
    return [path.read_bytes() for path in files] + [
        b"Subject: =?UTF-8?q?a=20?=\n =?UTF-8?q?b?=\nTarget: f<a, b>, g\n",
        b"cd x && sh -c '{binary} --in=\"a b\",c' < $PWD/d",
        b"impl<'a> T { fn f(x: [u8; 2]) { r#\"}\"# } }"]
