"""`eem` with a tiny preset in float32, whose batches two processes cannot divide evenly."""

from dataclasses import replace

from bot.cli import main
from engine.recurrent import design, objective
from tests.recurrent.synthetic import TINY

design.PRESETS["small"] = replace(TINY, batch_size=33)
objective.has_bfloat16 = lambda _: False
main()
