"""Telegram, through python-telegram-bot."""

from bot.platforms.telegram.adapter import TelegramAdapter
from bot.platforms.telegram.webhook import Webhook

__all__ = ["TelegramAdapter", "Webhook"]
