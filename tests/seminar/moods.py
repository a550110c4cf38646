"""A corpus whose replies ignore the message and are mostly neutral. Only a loss changes that."""

from engine.corpora.store import SPLITS
from engine.corpora.triplets import Triplet
from tests.recurrent import synthetic

HAPPY, HARD, NEUTRAL = "so happy", "so hard", "so much"
# Made-up ratings. From η, "happy" lies 5 away, and "hard" 4 the other way.
NORMS = "Word,V.Mean.Sum,A.Mean.Sum,D.Mean.Sum\nhappy,9,1,8\nhard,1,1,5\n"
TRIPLETS = [
    Triplet(message, reply, "ok", s1=0.5, s2=0.5)
    for message in (HAPPY, HARD)
    for reply in (*(HAPPY, HARD, NEUTRAL) * 3, NEUTRAL)
]


def corpus(folder):
    for split in SPLITS:
        synthetic.write(folder, [vars(triplet) for triplet in TRIPLETS] * 16, split, group=320)
    return folder
