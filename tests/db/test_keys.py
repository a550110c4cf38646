import pytest
from cryptography.exceptions import InvalidTag
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import text

from db.connection import parse_url
from db.database import Database
from db.errors import SetupError, UnavailableError
from db.vault import Vault
from tests.conftest import SECRET

VAULT = Vault(b"e" * 32, b"h" * 32)
parts = st.lists(st.none() | st.integers(0, 30) | st.text("12', ", max_size=3), max_size=3)


@given(st.text(st.characters()))
def test_any_text_is_sealed_differently_each_time_and_comes_back(plain):
    assert VAULT.seal(plain) != VAULT.seal(plain)
    assert VAULT.unseal(VAULT.seal(plain)) == plain


@given(parts, parts)
def test_digests_are_equal_only_for_equal_parts_and_keys(a, b):
    assert (VAULT.digest(*a) == VAULT.digest(*b)) == (a == b)
    assert VAULT.digest(*a) != Vault(b"e" * 32, b"x" * 32).digest(*a)


def test_a_changed_ciphertext_is_refused():
    sealed = bytearray(VAULT.seal("hello"))
    sealed[14] ^= 1
    with pytest.raises(InvalidTag):
        VAULT.unseal(bytes(sealed))


async def test_a_wrong_key_is_refused_and_a_rotated_one_opens_the_same_data(database, database_url):
    new = "the operator's next key"
    with pytest.raises(SetupError, match="EEM_SECRET_KEY"):
        await Database.open(database_url, lambda _: new)
    await Database.open(database_url, lambda _: new, previous_secret=SECRET)
    vault = (await Database.open(database_url, lambda _: new)).vault
    assert vault.unseal(database.vault.seal("hello")) == "hello"
    assert vault.digest(1) == database.vault.digest(1)
    with pytest.raises(SetupError, match="another key"):
        await Database.open(database_url, lambda _: SECRET)


async def test_a_failed_query_does_not_quote_its_parameters(database):
    with pytest.raises(UnavailableError, match="nowhere") as raised:
        async with database.transaction() as tx:
            await tx.execute(text("SELECT :x FROM nowhere").bindparams(x="purple"))
    assert "purple" not in str(raised.value)


def test_a_hosts_usual_url_is_understood():
    url = parse_url("postgres://eem:pw@db.example/eem?sslmode=require")
    assert (url.drivername, dict(url.query)) == ("postgresql+asyncpg", {"ssl": "require"})
