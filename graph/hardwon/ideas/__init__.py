"""The idea graph."""

from hardwon.ideas.mapping import Regions, frontier, regions
from hardwon.ideas.placing import Novelty, diverse, novelty

__all__ = ["Novelty", "Regions", "diverse", "frontier", "novelty", "regions"]
