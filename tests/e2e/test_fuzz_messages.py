"""Fuzzes the controller's message handlers over a real socket, with its real database. Messages
are made from the schema, so that they get past the parser, and a new kind is covered at once."""

import os
import random
import time

from google.protobuf.descriptor import FieldDescriptor as Field

from bare_peers import VERSION, BarePeer, envelope
from fleets import Fleet
from projects import Toy

SECONDS = 3 * int(os.environ.get("PERFCTL_FUZZ_SECONDS", "1"))
INTEGERS = [0, 1, 1, 1, 2, 3, 255, 2**31 - 1, 2**32 - 1, 2**63 - 1, 2**64 - 1]
REALS = [0.0, 1.0, 0.01, -1.0, 25000.0, 1e308, float("inf"), float("nan")]
TEXTS = ["", "a", "../../x", "/", "-x", "'; --", "%s%n", "\x1b[2J", "é\0x", "(", "x" * 5000]


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.known = {}  # real values, by the name of their field

    def learn(self, message):
        for field, value in message.ListFields():
            for each in value if field.label == Field.LABEL_REPEATED else [value]:
                if field.type == Field.TYPE_MESSAGE:
                    self.learn(each)
                elif field.type != Field.TYPE_ENUM:
                    self.known.setdefault((field.name, field.type), []).append(each)

    def scalar(self, field):
        choose = self.random.choice
        known = self.known.get((field.name, field.type))
        if known and self.random.random() < 0.85:
            return choose(known[-8:])
        if field.type == Field.TYPE_ENUM:
            return choose(field.enum_type.values).number
        if field.type == Field.TYPE_STRING:
            return choose(TEXTS + 3 * self.known[("tree", Field.TYPE_STRING)][-1:])
        if field.type == Field.TYPE_BYTES:
            return choose([b"", self.random.randbytes(40), choose(TEXTS).encode()])
        if field.type == Field.TYPE_BOOL:
            return self.random.random() < 0.3
        if field.type == Field.TYPE_DOUBLE:
            return choose(REALS)
        limit = {Field.TYPE_UINT32: 2**32, Field.TYPE_UINT64: 2**64, Field.TYPE_INT64: 2**63}
        return choose(INTEGERS) % limit.get(field.type, 2**31)

    def set(self, message, field):
        place = getattr(message, field.name)
        if field.label == Field.LABEL_REPEATED:
            for _ in range(self.random.choice([1, 2, 5])):
                if field.type == Field.TYPE_MESSAGE:
                    self.fill(place.add())
                else:
                    place.append(self.scalar(field))
        elif field.type == Field.TYPE_MESSAGE:
            place.SetInParent()
            self.fill(place)
        else:
            setattr(message, field.name, self.scalar(field))

    def fill(self, message):
        for field in message.DESCRIPTOR.fields:
            if not field.containing_oneof and (field.label == Field.LABEL_REQUIRED
                                               or self.random.random() < 0.5):
                self.set(message, field)
        for oneof in message.DESCRIPTOR.oneofs:
            self.set(message, self.random.choice(oneof.fields))

    def frame(self, usual):
        """Mostly one of the `usual` bodies, and now and then damaged."""
        message = envelope(version=VERSION, request=2**40)
        fields = message.DESCRIPTOR.oneofs[0].fields
        if self.random.random() < 0.8:
            fields = [field for field in fields if field.name in usual]
        self.set(message, self.random.choice(fields))
        data = bytearray(message.SerializeToString())
        while self.random.random() < 0.15:
            data[self.random.randrange(len(data))] = self.random.randrange(256)
        return bytes(data)


def test_no_message_brings_the_controller_down(folder, tmp_path):
    generator = Generator(int(os.environ.get("PERFCTL_FUZZ_SEED", "1")))
    with Fleet(folder) as fleet:
        home = fleet.add_user("fuzzer")
        toy = Toy(home, tmp_path / "toy")
        toy.speed_up_parse()
        toy.perfctl("start", "--target-gain", "1%", "--detach")
        key = fleet.add_agent("fuzzed", start=False).state / "agent.key"
        with (BarePeer.with_key(fleet, key) as agent,
              BarePeer.with_key(fleet, home.path / "keys/login.key") as user):
            generator.learn(agent.take_task().task)
            generator.known[("blob", Field.TYPE_STRING)] = generator.known[
                ("tree", Field.TYPE_STRING)] + ["0" * 64]
            answered = set()
            deadline = time.monotonic() + SECONDS
            while time.monotonic() < deadline or not {"client_reply", "result_stored"} <= answered:
                for peer, usual in [(user, {"client_request"}),
                                    (agent, {"agent_status", "task_result", "blob_chunk"})]:
                    for _ in range(10):
                        peer.socket.send(generator.frame(usual))
                    assert peer.ask(join=dict(key="")).welcome.name, fleet.serve.log()[-3000:]
                    for answer in peer.unasked:
                        answered.add(answer.WhichOneof("body"))
                        if answer.HasField("task"):
                            generator.learn(answer.task)
                    peer.unasked.clear()
        assert fleet.home.json("list")
        assert fleet.serve.stop() == 0
