"""An index of past tag sets. Those that resemble a query vote for their other tags."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from kinflow_streams.arrays import Array, Floats, Ints, offsets_of, vectorised_kernel

VOTES = 9
_POSTS_PER_TAG = 1000  # the newest
_POSTS_PER_QUERY, _USES_PER_QUERY = 4000, 13_000


@dataclass(frozen=True, eq=False)
class PastPosts:
    """It holds no user and no time: only which tags went together, oldest first."""

    rarity: Floats
    company: Floats  # for each tag, the logs of its posts with other tags and of the mean number of those
    set_starts: Ints
    set_tags: Ints
    posting_starts: Ints
    postings: Ints

    @classmethod
    def of(cls, sets: sparse.csr_array) -> "PastPosts":
        posts = np.bincount(sets.indices, minlength=sets.shape[1])
        sets = sets[np.diff(sets.indptr) > 1]
        by_tag = sets.tocsc()
        uses = np.diff(by_tag.indptr)
        company = np.log1p(np.column_stack([uses, by_tag.T @ (np.diff(sets.indptr) - 1) / (posts + 1)]))
        is_recent = np.repeat(by_tag.indptr[1:], uses) - np.arange(by_tag.nnz) <= _POSTS_PER_TAG
        rarity = np.log(2 + sets.shape[0] / (1 + posts))
        starts = offsets_of(np.minimum(uses, _POSTS_PER_TAG))
        return cls(
            rarity.astype(np.float32), company.astype(np.float32), sets.indptr.astype(np.int64),
            sets.indices.astype(np.int32), starts, by_tag.indices[is_recent].astype(np.int32),
        )  # fmt: skip

    def votes(self, given: Ints) -> tuple[Ints, Ints, Floats]:
        """Each tag's row, each row's tag, and the rows of votes. Row 0 is zeros, for every tag with no vote."""
        return _vote(given, self.rarity, self.set_starts, self.set_tags, self.posting_starts, self.postings)


@vectorised_kernel
def _vote(
    given: Array, rarity: Array, set_starts: Array, set_tags: Array, posting_starts: Array, postings: Array
) -> tuple[Array, Array, Array]:
    given = given[np.argsort(-rarity[given])]
    slots = np.zeros(len(rarity), np.int32)  # negative for a given tag; otherwise its row of `votes`
    slots[given] = -1
    seen = np.zeros(len(set_starts) // 8 + 1, np.uint8)
    posts, count, uses = np.empty(_POSTS_PER_QUERY, np.int32), 0, 0
    for n, tag in enumerate(given):  # rare tags first: what they leave of the budget goes to the others
        most_posts = count + (_POSTS_PER_QUERY - count) // (len(given) - n)
        most_uses = uses + (_USES_PER_QUERY - uses) // (len(given) - n)
        for post in postings[posting_starts[tag] : posting_starts[tag + 1]][::-1]:
            if count >= most_posts or uses >= most_uses:
                break
            if not seen[post >> 3] & 1 << (post & 7):
                seen[post >> 3] |= 1 << (post & 7)
                posts[count] = post
                count, uses = count + 1, uses + set_starts[post + 1] - set_starts[post]

    room = min(uses, len(rarity)) + 1
    tags, votes, used = np.zeros(room, np.int32), np.empty((room, VOTES), np.float32), 1
    votes[0] = 0
    weight, query_mass = np.empty(VOTES, np.float32), rarity[given].sum()
    for post in posts[:count]:
        start, end = set_starts[post], set_starts[post + 1]
        shared, shared_mass = 0, 0.0
        for i in range(start, end):
            if slots[set_tags[i]] < 0:
                shared, shared_mass = shared + 1, shared_mass + rarity[set_tags[i]]
        extra = end - start - shared
        if not extra:
            continue
        cover = shared_mass / query_mass
        fit = cover * shared / (end - start - 1)  # 1 when the post is the query and one tag more
        age = 1 - post / len(set_starts)
        weight[0], weight[1], weight[2], weight[3] = cover / extra, cover**3 / extra, fit**2, fit**4
        weight[4], weight[5] = shared == len(given), shared == len(given) and extra == 1
        weight[6], weight[7] = cover**2 / extra / (1 + 30 * age) ** 2, (shared - 1) ** 2 / (end - start)
        for i in range(start, end):
            row = slots[set_tags[i]]
            if row == 0:
                row, used = used, used + 1
                slots[set_tags[i]], tags[row] = row, set_tags[i]
                for k in range(VOTES):
                    votes[row, k] = 0
            if row > 0:
                for k in range(VOTES - 1):
                    votes[row, k] += weight[k]
                votes[row, -1] = max(votes[row, -1], fit)
    slots[given] = 0
    return slots, tags[:used], votes[:used]
