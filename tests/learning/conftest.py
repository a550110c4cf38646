from tests.conversation.conftest import opted, world  # noqa: F401
