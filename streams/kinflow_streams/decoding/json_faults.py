"""Says what is wrong with a message that is not the JSON it should be. No cause quotes the message."""

import re

import numpy as np

from kinflow_streams.arrays import Array, Mask, kernel
from kinflow_streams.limits import MAX_DEPTH, MAX_RECORD_BYTES
from kinflow_streams.schemas import schema_id
from kinflow_streams.texts import Texts

_PARTICULARS = re.compile(r" \(byte \d+\)|\[\d+\]")  # without them, like faults share a cause
_NOT_A_NUMBER = re.compile(rb'": ?-?(NaN|Infinity)\b')  # as Python's `json` writes a missing value


class BadMessageError(Exception):
    """Its text is the dead letter's cause."""


def json_fault(message: bytes, error: Exception, expected: str = "a JSON event") -> str:
    if not message:
        return f"not {expected}: it is empty, as a tombstone is"
    if schema_id(message) is not None:
        return f"not {expected}: it looks like Avro, so give its source a `format`"
    if isinstance(error, UnicodeError):
        return f"not {expected}: it is not UTF-8"
    if "malformed" in str(error) and _NOT_A_NUMBER.search(message):
        return f"not {expected}: JSON has no NaN or Infinity, so write null"
    return f"not {expected}: {_PARTICULARS.sub('', str(error))}"


def past_limits(messages: Texts) -> dict[int, str]:
    too_deep = np.flatnonzero(_is_deeper(messages.offsets, messages.data, MAX_DEPTH)).tolist()
    too_long = np.flatnonzero(np.diff(messages.offsets) > MAX_RECORD_BYTES).tolist()
    causes = dict.fromkeys(too_deep, f"the message is nested over the limit of {MAX_DEPTH} levels")
    return causes | dict.fromkeys(too_long, f"the message is over the limit of {MAX_RECORD_BYTES:,} bytes")


@kernel
def _is_deeper(offsets: Array, data: Array, limit: int) -> Mask:
    is_deeper = np.zeros(len(offsets) - 1, np.bool_)
    for n in range(len(is_deeper)):
        at, end, depth, in_text = offsets[n], offsets[n + 1], 0, False
        if end - at <= 2 * limit:  # too short to close so many brackets
            continue
        while at < end and depth <= limit:
            byte = data[at]
            if byte == 0x22:  # "
                in_text = not in_text
            elif in_text:
                at += byte == 0x5C  # what follows a backslash
            else:
                depth += (byte | 0x20 == 0x7B) - (byte | 0x20 == 0x7D)  # [ and {, then ] and }
            at += 1
        is_deeper[n] = depth > limit
    return is_deeper
