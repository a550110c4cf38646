"""A study's choice of scales, and studies of sets of replies."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

SCALES = (
    "coherence",
    "naturalness",
    "appropriateness",
    "syntactic_diversity",
    "affective_diversity",
    "appropriate_count",
)


def upgrade() -> None:
    op.add_column(
        "studies", sa.Column("scales", sa.Text(), nullable=False, server_default="s_c s_e")
    )
    op.execute("UPDATE studies SET scales = 'label' WHERE kind = 'audit'")
    op.add_column(
        "studies", sa.Column("set_size", sa.Integer(), nullable=False, server_default="1")
    )
    for scale in SCALES:
        op.add_column("study_votes", sa.Column(scale, sa.SmallInteger()))
