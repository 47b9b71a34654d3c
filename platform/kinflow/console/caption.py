"""Turns a caption, as it is being typed, into a query for the recommender."""

import re
from typing import Any

from kinflow_features.serving.lookup import Lookup
from kinflow_features.serving.views import HASHTAG_STATS

MOST_CHARACTERS = 2200
_MOST_TAGS = 30  # the reranker reads no more
_WRITTEN_TAG = re.compile(r"(?<!\S)[#＃]+[^\s#＃]\S*")


def read_caption(lookup: Lookup, text: str) -> dict[str, Any]:
    """Its hashtags, then its plain words that people use as tags. An unknown hashtag at its end is to be completed."""
    import polars as pl  # these would slow the server's start

    from kinflow_features.state.hashtags import MIN_AUTHORS
    from kinflow_streams.decoding.post_tags import post_tags
    from kinflow_streams.decoding.tags import normalise_tag

    def hashtags_in(text: str) -> list[str]:
        return list(post_tags(pl.Series([None], dtype=pl.List(pl.String)), pl.Series([text]))[0])

    def known_of(tags: list[str]) -> list[str]:
        authors = lookup.columns(HASHTAG_STATS, tags, ["authors"])["authors"]
        return [tag for tag, count in zip(tags, authors, strict=True) if (count or 0) >= MIN_AUTHORS]

    # A post's `tags` may hold what Twitter's rules would cut short, such as dual-boot or 14.04.
    written = dict.fromkeys(map(normalise_tag, _WRITTEN_TAG.findall(text)))
    whole = [tag for tag in known_of(list(written)) if hashtags_in(f"#{tag}") != [tag]]
    text = _WRITTEN_TAG.sub(lambda found: "" if normalise_tag(found[0]) in whole else found[0], text)
    hashtags = hashtags_in(text)
    plain = re.sub(r"[#＃@]\S*|\S*://\S*", " ", text)
    words = [word for word in hashtags_in(re.sub(r"[\s,.;:!?()\"]+", " #", f" {plain}")) if word not in hashtags]
    known = set(known_of(hashtags + words))
    is_unfinished = hashtags and hashtags[-1] not in known and normalise_tag(f"{text}|").endswith(f"{hashtags[-1]}|")
    prefix = hashtags.pop() if is_unfinished else ""
    return {"tags": (whole + hashtags + [word for word in words if word in known])[:_MOST_TAGS], "prefix": prefix}
