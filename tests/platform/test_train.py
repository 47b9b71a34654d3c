import pytest

from kinflow_streams.errors import KinflowError
from support.journals import simulated


def test_a_papers_recipe_is_promoted_and_served_with_the_users_vectors(home):
    events = simulated(users=300, follows=3000, events=0, labelled=0.5)
    home.ingest(events)
    with pytest.raises(KinflowError, match="Choose from default, propagation"):
        home.run("train", "demographics", "--recipe", "forest")
    card = home.json("train", "--recipe", "gamma")["demographics"]
    served = home.served(events)
    assert home.json("status")["models"] == {"demographics": card["version"]}
    assert set(served["user_demographics:demographics_version"].values()) == {card["version"]}
    assert set(served["user_demographics:gender_source"].values()) == {"declared", "inferred"}
    assert {len(vector) for vector in served["user_embedding:vector"].values()} == {50}

    private, gone, kept = list(served["user_embedding:vector"])[:3]
    home.ingest([{"type": "opt_out", "user": private}, {"type": "erase", "user": gone}])
    for feature in ("user_embedding:vector", "user_demographics:p_female"):
        assert [value is None for value in home.get(feature, private, gone, kept)] == [True, True, False]
    with pytest.raises(KinflowError, match="hashtags: It needs two tags"):
        home.run("train", "hashtags")
