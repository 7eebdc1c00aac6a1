"""A peer that speaks the protocol itself, so that tests can send what the programs never would."""

import base64
import functools
import tempfile

import zmq
from google.protobuf import descriptor_pb2, message_factory
from zmq.utils import z85

from programs import ROOT, run

PATIENCE_MS = 60_000
VERSION = 2


@functools.cache
def message_types():
    with tempfile.NamedTemporaryFile() as file:
        run("protoc-c", f"--proto_path={ROOT / 'proto'}", "--include_imports",
            f"--descriptor_set_out={file.name}", "envelope.proto")
        schemas = descriptor_pb2.FileDescriptorSet.FromString(file.read())
    return message_factory.GetMessages(schemas.file)


def envelope(**fields):
    return message_types()["pb.Envelope"](**fields)


def read_settings(path):
    return dict(line.split("=", 1) for line in path.read_text().splitlines())


def secret_of_token(token):
    packed = base64.urlsafe_b64decode(token.split("-", 2)[2] + "==")
    return z85.encode(packed[40:72]).decode()


class BarePeer:
    def __init__(self, fleet, secret):
        self.requests = 0
        self.unasked = []
        self.socket = zmq.Context.instance().socket(zmq.DEALER)
        self.socket.linger = 0
        self.socket.curve_secretkey = secret.encode()
        self.socket.curve_publickey = zmq.curve_public(secret.encode())
        self.socket.curve_serverkey = read_settings(
            fleet.home.path / "keys/controller.key")["public"].encode()
        self.socket.connect(fleet.endpoint)

    @classmethod
    def with_key(cls, fleet, path):
        return cls(fleet, read_settings(path)["secret"])

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self.socket.close()

    def receive(self):
        assert self.socket.poll(PATIENCE_MS), "the controller is silent"
        return envelope().FromString(self.socket.recv())

    def ask(self, **body):
        self.requests += 1
        question = envelope(version=VERSION, request=self.requests, **body)
        self.socket.send(question.SerializeToString())
        while (answer := self.receive()).request != self.requests:
            self.unasked.append(answer)
        return answer

    def refusal(self, **body):
        answer = self.ask(**body)
        assert answer.WhichOneof("body") == "refusal", answer
        return answer.refusal.message.decode()

    def report(self, **status):
        return self.ask(agent_status=dict(instance=1, version="0", host="bare",
                                          architecture="x86_64", facts=dict(os="bare"),
                                          sequence=self.requests + 1, **status))

    def await_unasked(self, body):
        while not (found := [each for each in self.unasked if each.HasField(body)]):
            self.unasked.append(self.receive())
        self.unasked.clear()
        return found[0]

    def take_task(self):
        """Reports as an idle agent, and gives the envelope of the task that it gets."""
        self.report()
        return self.await_unasked("task")

    def fail_task(self, task, detail):
        result = dict(id=task.id, attempt=task.attempt, canceled=False, busy_ns=0,
                      failure=dict(kind="COMMAND", detail=detail))
        self.socket.send(
            envelope(version=VERSION, request=0, task_result=result).SerializeToString())
        self.await_unasked("result_stored")
