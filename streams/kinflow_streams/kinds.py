"""The codes that events are stored with. They are part of the stored format: add, never renumber."""

from enum import IntEnum


class Kind(IntEnum):
    """Events compete only within a kind. An event and its undoing share one."""

    FOLLOW = 0
    FOLLOW_ID = 1  # a follow was given this id; kept even when the follow itself has lost
    UNFOLLOW_ID = 2  # an unfollow that names only the id
    POST = 3
    LIKE = 4
    COMMENT = 5
    PROFILE = 6
    GENDER = 7
    AGE = 8
    OPT_OUT = 9
    ERASE = 10
    OWN_EVENT = 11  # of a type that the settings add; `own` has its `type`
    OWN_LABEL = 12  # `id` is the label's name, and `own` its value


class Gender(IntEnum):
    UNKNOWN = 0
    FEMALE = 1
    MALE = 2
    OTHER = 3
