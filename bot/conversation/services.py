"""What the parts of the conversation and the commands share."""

from collections.abc import Callable
from datetime import datetime

from bot.conversation.background import Background
from bot.conversation.identity import Identities
from bot.conversation.memory import Memory
from bot.conversation.outbox import Outbox
from bot.conversation.reading import Reader
from bot.inference.service import Inference
from bot.settings import Settings
from db.database import Database
from db.keys import Sender


class Services:
    def __init__(
        self,
        settings: Settings,
        database: Database,
        inference: Inference,
        now: Callable[[], datetime],
    ) -> None:
        self.settings = settings
        self.database = database
        self.inference = inference
        self.now = now
        self.identities = Identities(database.vault)
        self.reader = Reader(inference, settings.member_rate)
        # Edits count from now, which on one ration would leave the rest of a backlog unread.
        self.edit_reader = Reader(inference, settings.member_rate)
        self.memory = Memory()
        self.outbox = Outbox()
        self.background = Background()
        # Writes that wait for the database to come back.
        self.overdue = Background()

    def trains_on(self, sender: Sender) -> bool:
        return sender.chat.platform in self.settings.training_platforms
