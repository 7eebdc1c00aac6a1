from pathlib import Path


def seeds(scratch: Path) -> list[bytes]:
    return [b"verify.part.0.cold\nverify", b"vm::Host<int>::call(int) const [clone .cold]\nHost::*",
            b"<&mut app[1a2b3c4d5e6f7a8b]::Tx as Sign>::sign::{{closure}}::h0123456789abcdef\nsign",
            b"(anonymous namespace)::operator<< <char>[abi:cxx11]@plt\ncrate::~Tx"]
