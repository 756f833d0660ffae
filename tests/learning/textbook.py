"""The five-state example from the textbook Hands-on Reinforcement Learning."""

from bidwright.learning.mdp import MDP


def textbook_mdp():
    """Its optimal actions are 1, 1, 0 and 0; the last state is terminal."""
    return MDP.from_mapping(
        {
            "s1": {"stay": (-1, "s1"), "to s2": (0, "s2")},
            "s2": {"to s1": (-1, "s1"), "to s3": (-2, "s3")},
            "s3": {"to s4": (-2, "s4"), "to s5": (0, "s5")},
            "s4": {"to s5": (10, "s5"), "chance": (1, {"s2": 0.2, "s3": 0.4, "s4": 0.4})},
            "s5": {},
        },
        discount=0.5,
    )
