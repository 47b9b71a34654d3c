"""A post's tags: those it lists, and the hashtags in its text, found by Twitter's conformance rules."""

import numpy as np
import polars as pl

from kinflow_streams.arrays import Ints, Keys, Mask, kernel
from kinflow_streams.decoding.columns import flattened, lists
from kinflow_streams.decoding.tags import normalise_tag
from kinflow_streams.events import texts_of
from kinflow_streams.keys import text_keys
from kinflow_streams.limits import MAX_TAGS

# Joiners and marks that are part of a word in their scripts: Hebrew, Japanese, Tibetan, Catalan, Cyrillic.
_WITHIN_WORDS = r"_\x{200C}\x{200D}\x{05BE}\x{05F3}\x{05F4}\x{301C}\x{FF5E}\x{3003}\x{309B}\x{309C}\x{30A0}\x{30FB}"
_WITHIN_WORDS += r"\x{0F0B}\x{0F0C}\x{00B7}\x{A67E}"
_TAG_CHARACTER = rf"[\p{{L}}\p{{M}}\p{{Nd}}{_WITHIN_WORDS}]"
_EMOJI_STYLE = r"\x{FE0E}\x{FE0F}"
_LINK = r"(?i:https?://|[a-z0-9-]+\.[a-z]{2,}/)[!-~]*"
# The engine has no look-around, so a candidate takes in whatever would disqualify it, and `_HASHTAG` then fails.
_CANDIDATE = rf"{_LINK}|[&{_TAG_CHARACTER}--[{_EMOJI_STYLE}]]?(?:[#＃]{_TAG_CHARACTER}*)+(?:://)?"
_HASHTAG = rf"^[#＃]{_TAG_CHARACTER}*[\p{{L}}\p{{M}}]{_TAG_CHARACTER}*$"
_KEYCAP = r"^[#＃][\x{FE0F}\x{20E3}]"
_IS_NORMAL = np.array([ord("!") <= n <= ord("~") and chr(n) == chr(n).lower() != "#" for n in range(256)])


def post_tags(given: pl.Series, text: pl.Series, is_post: Mask | None = None) -> pl.Series:
    """Each post's distinct normalised tags, from its list and then from its text. Other rows are null."""
    is_post = np.ones(len(given), bool) if is_post is None else is_post
    tags, rows = flattened(given)
    if len(marked := text.str.contains("[#＃]").arg_true()):
        found, found_in = flattened(text.gather(marked).str.extract_all(_CANDIDATE))
        is_hashtag = found.str.contains(_HASHTAG) & ~found.str.contains(_KEYCAP)
        rows = np.concatenate([rows, marked.to_numpy()[found_in[is_hashtag.to_numpy()]]])
        order = np.argsort(rows, kind="stable")
        tags, rows = pl.concat([tags, found.filter(is_hashtag)]).gather(order), rows[order]
    tags = _normalised(tags)
    texts = texts_of(tags)
    is_kept = is_post[rows] & (np.diff(texts.offsets) > 0) & _is_first_in_row(text_keys(texts, 0), rows)
    return lists(tags.filter(pl.Series(is_kept)), np.bincount(rows[is_kept], minlength=len(given)), is_post)


def _normalised(tags: pl.Series) -> pl.Series:
    """Plain tags are done in columns; each distinct other one is done once, by `normalise_tag`."""
    data = texts_of(tags).data
    if _IS_NORMAL.take(data).all():
        return tags
    is_other = tags.str.contains(r"[^!-~]")
    plain = tags.str.strip_chars_start("#").str.to_lowercase()
    if not is_other.any():
        return plain
    spellings = {tag: normalise_tag(tag) for tag in tags.filter(is_other).unique()}
    return tags.replace(spellings).zip_with(is_other, plain)


@kernel
def _is_first_in_row(keys: Keys, rows: Ints) -> Mask:
    """`rows` is sorted. A tag needs looking for only among the few before it, until its post is over the limit."""
    is_first, distinct, count = np.zeros(len(keys), np.bool_), np.empty(MAX_TAGS + 2, np.int64), 0
    for n in range(len(keys)):
        if n and rows[n] != rows[n - 1]:
            count = 0
        if count < len(distinct):
            seen = 0
            while seen < count and distinct[seen] != keys[n]:
                seen += 1
            if seen == count:
                is_first[n], distinct[count], count = True, keys[n], count + 1
    return is_first
