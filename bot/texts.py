"""What the bot says on its own account. A command's answers are beside the command."""

from bot.platforms.base import Button, Outgoing
from db import retention

OPT_IN = "eem:optin"
# A button records the terms that stood beside it, which may since have changed.
OPT_IN_TRAINING = "eem:optin:training"
OPT_OUT = "eem:optout"
VOTES = {"eem:up": "👍", "eem:down": "👎"}
VOTE_BUTTONS = tuple(Button(emoji, action) for action, emoji in VOTES.items())

I_AM_AN_AI = "I'm EEM, an AI, not a person. I can be wrong, and I may not suit minors."
REMINDER = "A reminder: I'm an AI, not a person. It's fine to take a break."
BUSY = "I'm too busy to answer in time. Please try again in a minute."
TROUBLE = "Something went wrong on my side. Please try again in a minute."
TEXT_ONLY = "I can only read text. Tell me about it in words?"
SILENCED = "A moderator has switched me off here."
VOTE_COUNTED = "Thanks, noted."
VOTE_NOT_COUNTED = "Not counted: I keep votes only on replies written to you after your /optin."
UNKNOWN_BUTTON = "That button no longer works."

KEPT_BY_DEFAULT = (
    "I read only what is addressed to me. Unless you choose otherwise, I keep a mood score for "
    f"each such message for {retention.SCORES.days} days, but not its text."
)
TRIALS = (
    "To learn what helps, I may give those who opt in a runner-up reply, or, unless they sound "
    "low, plainer replies for a day. Both are drawn at random."
)
OPTED_OUT = (
    "You've opted out here. I deleted what I had from you in this chat and keep only this choice. "
    "I'll still answer."
)


def opt_in_terms(training: bool) -> str:
    use = "to measure my replies and train my model" if training else "to measure my replies"
    return (
        f"I keep your messages to me, my replies and your reactions for {retention.TEXT.days} "
        f"days, encrypted, {use}."
    )


def opted_in(training: bool) -> str:
    return f"You've opted in here. {opt_in_terms(training)} /optout ends it."


def sharing(shares: bool) -> str:
    terms = (
        "your new messages to me here, without your name or contact details, to people who rate "
        "my replies: those whom my operator invites, and anyone in this server or group, even if "
        "you wrote in a private channel or thread that they cannot read"
    )
    if shares:
        return f"I may show {terms}. /optin alone ends that."
    return f"I show your messages to no rater. With /optin share, I may show {terms}."


def choices(training: bool) -> str:
    return (
        f"{KEPT_BY_DEFAULT}\nIf you opt in, {opt_in_terms(training)} {TRIALS}\n"
        "If you opt out, I keep only that choice, and still answer."
    )


def consent_buttons(training: bool) -> tuple[Button, ...]:
    return Button("Opt in", OPT_IN_TRAINING if training else OPT_IN), Button("Opt out", OPT_OUT)


def first_contact(training: bool) -> Outgoing:
    text = f"{I_AM_AN_AI}\n{choices(training)}\nSee /privacy and /help for more."
    return Outgoing(text, consent_buttons(training))
