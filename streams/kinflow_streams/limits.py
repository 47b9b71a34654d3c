"""Input past these limits is rejected."""

MAX_RECORD_BYTES = 4 * 2**20
MAX_ID_BYTES = 1024  # a tag's too
MAX_TAGS = 1000
MAX_COUNT = 2**31 - 1
MAX_AGE = 120
