"""A dead letter's cause as one of a fixed set of labels. Its own text can quote a record, and vary without end."""

_LABELS = {  # the first whose words are in the cause
    "not a JSON event": "malformed",
    "the row has": "malformed",
    "over the limit": "over_limit",
    "`type`": "unknown_type",
    "in the future": "future_time",
    "`ts`": "bad_time",
    "`gender`": "bad_gender",
    "is missing": "missing_field",
    "an unfollow needs": "missing_field",
    "whole number": "bad_number",
}
CAUSE_LABELS = (*dict.fromkeys(_LABELS.values()), "other")


def cause_label(cause: str) -> str:
    return next((label for words, label in _LABELS.items() if words in cause), "other")
