import polars as pl
import pytest
import yaml

from kinflow_streams.decoding.post_tags import post_tags
from kinflow_streams.decoding.tags import normalise_tag
from support.homes import shared_file
from support.local import decode_messages


@pytest.mark.parametrize(
    ("post", "tags"),
    [
        ({"tags": "a, b  c,#d"}, ["a", "b", "c", "d"]),
        ({"tags": ["c++", "14.04", "New York", 7, "", "#"]}, ["c++", "14.04", "new york", "7"]),
        ({"tags": "['new york', \"it's\"]"}, ["new york", "it's"]),
        ({"tags": r'["caf\u00e9", "a \"b\"", "c,d"]'}, ["café", 'a "b"', "c,d"]),
        ({"tags": '{a,"b c"}'}, ["a", "b c"]),
        ({"tags": "[1, 2]"}, ["1", "2"]),
        ({"tags": "[]"}, []),
        ({"tags": ["#istanbul"], "text": "#İstanbul #ISTANBUL"}, ["istanbul"]),
        ({"tags": "Straße ＃ＡＢＣ"}, ["strasse", "abc"]),
        ({"text": "#हिन्दी ＃東京 #نرم‌افزار"}, ["हिन्दी", "東京", "نرم‌افزار"]),
        ({"text": "#123 https://example.com/#part a#b &#x27; #c#d #️⃣ (#real)"}, ["real"]),
        ({"text": 'He wrote "tags":"x y"'}, []),
    ],
)
def test_a_posts_tags(post, tags):
    assert decode_messages([{"user": "a", **post}]).events["tags"].to_list() == [tags]


def test_twitters_conformance_suite():
    suite = yaml.safe_load(shared_file("formats/twitter-text/extract.yml").read_text(encoding="utf-8"))["tests"]
    cases = suite["hashtags"] + suite["hashtags_from_astral"]
    none_given = pl.Series([None] * len(cases), dtype=pl.List(pl.String))
    found = post_tags(none_given, pl.Series([case["text"] for case in cases]))
    assert found.to_list() == [list(dict.fromkeys(map(normalise_tag, case["expected"]))) for case in cases]
