"""The policies that can be asked for by name."""

from bidwright.bandit.policies.auto import AutoPolicy
from bidwright.bandit.policies.base import Policy, Setup
from bidwright.bandit.policies.linear import LinUCBPolicy, ThompsonPolicy
from bidwright.bandit.policies.recipes import NeuralRecipe
from bidwright.errors import SettingsError

CONTEXT_FREE = "context-free"
"""`auto`, with the context kept from it."""

_PLAIN: dict[str, type[Policy]] = {
    "auto": AutoPolicy,
    "linucb": LinUCBPolicy,
    "thompson": ThompsonPolicy,
    CONTEXT_FREE: AutoPolicy,
}
NEURAL = ("neural-softmax", "neural-epsilon", "neural-greedy", "neural-chance")
POLICIES = (*_PLAIN, *NEURAL)


def new_policy(name: str, setup: Setup, recipe: NeuralRecipe | None) -> Policy:
    if name not in POLICIES:
        raise SettingsError(f"There is no policy {name!r}. Give one of: {', '.join(POLICIES)}.")
    if name in _PLAIN:
        if recipe:
            raise SettingsError(f"A recipe is for the neural policies, and {name} has no settings. Drop it.")
        return _PLAIN[name](setup)
    from bidwright.bandit.policies.neural import NeuralPolicy  # only these need JAX

    recipe = recipe or NeuralRecipe()
    return NeuralPolicy(setup, recipe, (None, recipe.epsilon, 0.0, 1.0)[NEURAL.index(name)])
