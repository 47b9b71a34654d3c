"""What users are compared by, with whom, and how."""

from itertools import product

TOTALS = (
    *("followers", "followees", "likes_given", "likes_received", "comments_given", "comments_received"),
    *("posts", "hashtags", "unique_hashtags"),
)
PER_POST = ("likes_received", "comments_received", "hashtags", "unique_hashtags")
MEASURES = (*TOTALS, *(f"{total}_per_post" for total in PER_POST))
SIDES = ("followees", "followers")
STATISTICS = ("mean", "median")  # the weak paradox and the strong

COMPARISONS = tuple(product(MEASURES, SIDES, STATISTICS))
