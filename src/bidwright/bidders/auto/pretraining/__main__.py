"""`python -m bidwright.bidders.auto.pretraining` makes the weights again. The defaults made the shipped ones."""

import os
from pathlib import Path
from typing import Annotated

import jax
from typer import Option, run

from bidwright.bidders.auto.bidder import WEIGHTS, WEIGHTS_KIND
from bidwright.bidders.auto.pretraining.training import pretrain, simulate_examples
from bidwright.files.atomic import check_output
from bidwright.files.models import write_model
from bidwright.learning.mlp import network_to_arrays


def main(
    output: Annotated[Path, Option(help="Where to write the weights.")] = WEIGHTS,
    campaigns: Annotated[int, Option(min=1, help="Simulated campaigns, of about ten episodes each.")] = 20_000,
    updates: Annotated[int, Option(min=1, help="Gradient steps.")] = 14_000,
    seed: Annotated[int, Option(min=0)] = 0,
) -> None:
    """Pre-train the network of the `auto` bidder on simulated markets."""
    check_output(output)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # for the simulating processes, which already fill the cores
    jax.config.update("jax_num_cpu_devices", 2)  # two halves of a batch use two cores better than one whole does
    network = pretrain(simulate_examples(campaigns, seed), updates, seed)
    recipe = {"campaigns": campaigns, "updates": updates, "seed": seed}
    write_model(output, WEIGHTS_KIND, recipe, network_to_arrays(network))


if __name__ == "__main__":
    run(main)
