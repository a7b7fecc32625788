"""Writing TFRecords with the protobuf library, as a reference that shares no code with the reader."""

import struct

import google_crc32c
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

FIELD = descriptor_pb2.FieldDescriptorProto


def _classes(packed):
    file = descriptor_pb2.FileDescriptorProto(name="example.proto")

    def message(name, *fields):
        made = file.message_type.add(name=name)
        for number, (field, kind, repeated) in enumerate(fields, 1):
            added = made.field.add(name=field, number=number, label=3 if repeated else 1)
            if isinstance(kind, str):
                added.type, added.type_name = FIELD.TYPE_MESSAGE, kind
            else:
                added.type = kind
                added.options.packed = packed and kind in (FIELD.TYPE_FLOAT, FIELD.TYPE_INT64)

    for name, kind in (("B", FIELD.TYPE_BYTES), ("F", FIELD.TYPE_FLOAT), ("I", FIELD.TYPE_INT64)):
        message(name, ("value", kind, True))
    message("Feature", ("bytes", "B", False), ("float", "F", False), ("int", "I", False))
    message("Steps", ("step", "Feature", True))
    for name, value in (("Features", "Feature"), ("Lists", "Steps")):
        message(f"{name}Entry", ("key", FIELD.TYPE_STRING, False), ("value", value, False))
        message(name, ("entry", f"{name}Entry", True))
    message("Example", ("features", "Features", False), ("lists", "Lists", False))
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Example"))


EXAMPLE = {packed: _classes(packed) for packed in (False, True)}


def _fill(feature, values):
    feature.SetInParent()
    if values:
        getattr(feature, type(values[0]).__name__).value.extend(values)


def example(features, lists=None, packed=True):
    """Return an Example or, with lists of steps, a SequenceExample. An empty list has no kind."""
    message = EXAMPLE[packed]()
    for name, values in features.items():
        _fill(message.features.entry.add(key=name).value, values)
    for name, steps in (lists or {}).items():
        entry = message.lists.entry.add(key=name)
        for values in steps:
            _fill(entry.value.step.add(), values)
    return message.SerializeToString()


def _checked(data):
    crc = google_crc32c.value(data)
    return data + struct.pack("<I", (((crc >> 15) | (crc << 17)) + 0xA282EAD8) % 2**32)


def framed(payloads):
    return b"".join(_checked(struct.pack("<Q", len(p))) + _checked(p) for p in payloads)
