"""Redis settings that a user wrote for Feast."""

import pytest

from kinflow_features.stores.redis_host import address_of
from kinflow_features.stores.redis_url import RedisSettingError


def sentinels(options):
    return {"redis_type": "redis_sentinel", "connection_string": f"127.0.0.1:1, 127.0.0.1:2,sentinel_kwargs={options}"}


def test_the_sentinels_have_a_password_of_their_own():
    address = address_of(sentinels('{"password":"secret"}'))
    assert (address.seeds, address.secrets) == ([("127.0.0.1", 1), ("127.0.0.1", 2)], {"sentinel_password": "secret"})


def test_sentinel_options_that_are_no_object_are_refused_without_showing_them():
    with pytest.raises(RedisSettingError, match="sentinel_kwargs") as refusal:
        address_of(sentinels("secret"))
    assert "secret" not in str(refusal.value)
