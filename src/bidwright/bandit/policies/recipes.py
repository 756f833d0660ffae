"""The reference neural agent's settings, apart from the agent so that reading them doesn't import JAX."""

from dataclasses import dataclass

from bidwright.errors import SettingsError


@dataclass(frozen=True)
class NeuralRecipe:
    learning_rate: float = 0.01
    output_relu: bool = False
    hidden: int = 64
    temperature: float = 0.6
    """Of `neural-softmax`, in units of reward."""
    epsilon: float = 0.1
    """Of `neural-epsilon`."""

    def __post_init__(self) -> None:
        if not (0 < self.learning_rate <= 1 and self.temperature > 0 and 0 <= self.epsilon <= 1 and self.hidden >= 1):
            raise SettingsError(f"{self} is out of range. Rates go from 0 to 1, and the rest must be above 0.")


ORIGINAL_RECIPE = NeuralRecipe(learning_rate=0.099, output_relu=True)
"""The ReLU leaves about half of the outputs dead."""
