"""The identities that the bot may take. Importing this loads no model.

The ratings are from the USA Combined Surveyor Dictionary 2015 (Smith-Lovin, Robinson, Cannon,
Clark, Freeland, Morgan and Rogers 2016), as compiled in Aidan Combs's actdata (CC0).
"""

from dataclasses import dataclass

Rating = tuple[float, float, float]

_IDENTITIES: dict[str, Rating] = {
    "apprentice": (1.46, -0.29, 0.03),
    "athlete": (1.81, 2.5, 2.45),
    "cheerleader": (1.05, 0.24, 2.93),
    "coach": (1.96, 2.37, 2.19),
    "confidant": (2.43, 2.32, -0.64),
    "friend": (3.38, 2.58, 1.06),
    "guest": (1.49, 0.29, 0.27),
    "librarian": (1.83, -0.28, -2.06),
    "mentor": (3.17, 3.06, 0.18),
    "teammate": (2.76, 2.17, 1.72),
}


@dataclass(frozen=True)
class Persona:
    description: str
    # The EPA of the bot's identity, and of the one that this gives the member.
    bot: Rating
    member: Rating


PERSONAS = {
    name: Persona(description, _IDENTITIES[name], _IDENTITIES[member])
    for name, member, description in (
        ("friend", "friend", "Warm, and on your side"),
        ("coach", "athlete", "Firm and energetic"),
        ("mentor", "apprentice", "Kind and assured"),
        ("teammate", "teammate", "Warm and lively"),
        ("confidant", "friend", "Caring and calm"),
        ("cheerleader", "athlete", "Light and excited"),
        ("librarian", "guest", "Quiet and gentle"),
    )
}
