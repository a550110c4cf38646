"""The checker behind the loopback server must itself refuse what Telegram would."""

import pytest

from tests.platforms.telegram_spec import SpecViolation, load_spec, needs_spec

pytestmark = needs_spec

LONG_DATA = '{"inline_keyboard": [[{"text": "a", "callback_data": "' + "é" * 33 + '"}]]}'


@pytest.mark.parametrize(
    ("form", "complaint"),
    [
        ({"chat_id": "1"}, "lacks text"),
        ({"chat_id": "1", "text": ""}, "1-4096"),
        ({"chat_id": "1", "text": "a", "colour": "1"}, "unknown fields"),
        ({"chat_id": "1", "text": "a", "message_thread_id": "true"}, "not Integer"),
        ({"chat_id": "1", "text": "a", "reply_markup": LONG_DATA}, "1-64 bytes"),
    ],
)
def test_a_bad_request_is_refused(form, complaint):
    with pytest.raises(SpecViolation, match=complaint):
        load_spec().parse_request("sendMessage", form)


def test_a_bad_update_is_refused():
    with pytest.raises(SpecViolation, match="lacks chat"):
        load_spec().check_update({"update_id": 1, "message": {"message_id": 1, "date": 1}})
