"""Finds hashtags in text, by Twitter's conformance rules, and gives every tag one spelling."""

import unicodedata

import msgspec
import polars as pl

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
_LIST_ITEM = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[^\s,]+"""


def normalise_tag(tag: str) -> str:
    return unicodedata.normalize("NFKC", tag).strip().lstrip("#").replace("İ", "i").casefold()


def split_tags(written: pl.Series) -> pl.Series:
    """Splits at spaces and commas, unless the string is a list as JSON, Python or PostgreSQL prints it."""
    is_list = written.str.contains(r"(?s)^(\[.*\]|\{.*\})$").fill_null(False)
    split = written.str.extract_all(r"[^\s,]+")
    if not is_list.any():
        return split
    items = written.str.slice(1).str.head(-1).str.extract_all(_LIST_ITEM)
    unquoted = (
        pl.element()
        .str.replace(r"""(?s)^"(.*)"$|^'(.*)'$""", "$1$2")
        .map_batches(_unescaped, pl.String, is_elementwise=True)
    )
    return items.list.eval(unquoted).zip_with(is_list, split)


def _unescaped(items: pl.Series) -> pl.Series:
    def unescape(item: str) -> str:
        try:
            return msgspec.json.decode('"' + item.replace("\\'", "'") + '"', type=str)
        except msgspec.DecodeError:
            return item

    return items.replace(
        {item: unescape(item) for item in items.filter(items.str.contains("\\", literal=True)).unique()}
    )


def post_tags(given: pl.Series, text: pl.Series) -> pl.Series:
    """Each post's distinct normalised tags, from its list and from its text."""
    posts = pl.DataFrame({"given": given, "text": text}).with_row_index("post")
    tag = pl.col("tag")
    found = (
        posts.filter(pl.col("text").str.contains("[#＃]"))
        .select("post", tag=pl.col("text").str.extract_all(_CANDIDATE))
        .explode("tag")
        .filter(tag.str.contains(_HASHTAG) & ~tag.str.contains(_KEYCAP))
    )
    uses = pl.concat([posts.select("post", tag="given").explode("tag").drop_nulls(), found])
    uses = uses.with_columns(tag=_normalised(uses["tag"])).filter(tag != "").unique(maintain_order=True)
    by_post = posts.select("post").join(uses.group_by("post").agg("tag"), on="post", how="left", maintain_order="left")
    return by_post["tag"].fill_null([])


def _normalised(tags: pl.Series) -> pl.Series:
    """Plain tags are done in columns; each distinct other one is done once, by `normalise_tag`."""
    is_plain = tags.str.contains(r"^[!-~]*$")
    plain = tags.str.strip_chars_start("#").str.to_lowercase()
    if is_plain.all():
        return plain
    spellings = {tag: normalise_tag(tag) for tag in tags.filter(~is_plain).unique()}
    return plain.zip_with(is_plain, tags.replace(spellings))
