"""The real command line with the scripted responder: `python -m tests.scripted_eem run`."""

from bot.cli import main
from bot.inference.models import Models
from tests.scripted import ScriptedLearner, ScriptedResponder

if __name__ == "__main__":
    main(
        Models(
            responder=ScriptedResponder,
            classifier=ScriptedResponder,
            scorer=ScriptedResponder,
            learner=ScriptedLearner,
        )
    )
