"""The `fusion` section."""

from typing import Literal

from pydantic import Field

from passerby.config.section import Fraction, Section

Rule = Literal["weighted", "average", "product", "minimum", "maximum", "median"]


class Fusion(Section):
    rule: Rule = "weighted"
    min_matches: int = Field(1, ge=1)
    """How many experts must have found a person."""
    min_score: Fraction = 0.5
    """People with a lower score are not reported."""
    memory_s: float = Field(1.0, ge=0, le=10)
    """How long evidence lasts along a track. With 0, each frame's score is the rule's alone."""
