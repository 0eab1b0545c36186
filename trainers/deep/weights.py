"""A network's weights and its optimiser, and how a checkpoint holds them."""

from typing import Any

import numpy as np

from pentathlon.extras import needs_extra
from pentathlon.trainers.common.checkpoint import Arrays, CheckpointError, fill, under

with needs_extra("deep"):
    import torch
    from torch import Tensor
    from torch.optim.adam import adam

Moments = dict[int, dict[str, Tensor]]
"""Adam's `step`, `exp_avg` and `exp_avg_sq` for each parameter that has had an update, by its index."""
_NAMES = ("step", "exp_avg", "exp_avg_sq")
_USUAL: dict[str, Any] = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "weight_decay": 0.0}
_USUAL |= {"amsgrad": False, "maximize": False, "fused": True}


def weights(network: torch.nn.Module) -> Arrays:
    return {name: tensor.cpu().numpy() for name, tensor in network.state_dict().items()}


def load_weights(network: torch.nn.Module, saved: Arrays) -> None:
    arrays = weights(network)
    fill(arrays, saved)
    network.load_state_dict({name: torch.from_numpy(array) for name, array in arrays.items()})


def scale_outputs(layer: torch.nn.Linear, factor: float) -> None:
    """Keep what a network has learned when the scale of its rewards changes (van Hasselt et al., 2016)."""
    with torch.no_grad():
        for parameter in layer.parameters():
            parameter.mul_(factor)


def moments_to_arrays(moments: Moments) -> Arrays:
    return {f"adam/{index}/{name}": value.cpu().numpy() for index in moments for name, value in moments[index].items()}


def moments_from_arrays(parameters: list[Tensor], saved: Arrays) -> Moments:
    moments: Moments = {}
    for index, parameter in enumerate(parameters):
        if own := under(f"adam/{index}", saved):
            shapes = {"step": (), "exp_avg": parameter.shape, "exp_avg_sq": parameter.shape}
            arrays = {name: np.zeros(shape, np.float32) for name, shape in shapes.items()}
            fill(arrays, own)
            if not (arrays["step"] >= 0 and (arrays["exp_avg_sq"] >= 0).all()):
                raise CheckpointError("the checkpoint is damaged: its optimiser's state is out of range")
            moments[index] = {name: torch.from_numpy(array).to(parameter.device) for name, array in arrays.items()}
    return moments


def adam_moments(optimizer: torch.optim.Optimizer) -> Arrays:
    return moments_to_arrays(optimizer.state_dict()["state"])


def load_adam_moments(optimizer: torch.optim.Optimizer, saved: Arrays) -> None:
    moments = moments_from_arrays(optimizer.param_groups[0]["params"], saved)
    optimizer.load_state_dict(optimizer.state_dict() | {"state": moments})


class Adam:
    """PyTorch's fused Adam, without its `Optimizer` class, whose first use spends a second importing the compiler."""

    def __init__(self, network: torch.nn.Module) -> None:
        self.parameters: list[Tensor] = [one for one in network.parameters() if one.requires_grad]
        self.moments: Moments = {}

    def step(self, outputs: Tensor, gradient: Tensor, learning_rate: float, max_norm: float | None) -> None:
        """Update the parameters, from the `gradient` of the loss with respect to the network's `outputs`."""
        parameters = self.parameters
        gradients = torch.autograd.grad(outputs, parameters, gradient, materialize_grads=True)
        gradients = tuple(one.contiguous() for one in gradients)  # The fused kernel takes them in memory order.
        if not self.moments:
            self.moments = {
                index: {
                    "step": one.new_zeros(()),
                    "exp_avg": torch.zeros_like(one),
                    "exp_avg_sq": torch.zeros_like(one),
                }
                for index, one in enumerate(parameters)
            }
        excess = None
        if max_norm is not None:
            excess = (torch.cat([one.view(-1) for one in gradients]).norm().add_(1e-6) / max_norm).clamp_min_(1)
        steps, means, squares = ([self.moments[index][name] for index in range(len(parameters))] for name in _NAMES)
        lists: Any = parameters, list(gradients), means, squares, [], steps
        with torch.no_grad():
            adam(*lists, lr=learning_rate, grad_scale=excess, **_USUAL)  # type: ignore[misc]
