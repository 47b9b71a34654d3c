"""Input past these limits is rejected."""

MAX_RECORD_BYTES = 4 * 2**20
MAX_DEPTH = 100  # of objects and lists within a message
MAX_ID_BYTES = 1024  # a tag's too
MAX_TAGS = 1000
MAX_COUNT = 2**31 - 1
MAX_AGE = 120

KEPT_OF_OVERSIZED_BYTES = 1024  # in its dead letter
