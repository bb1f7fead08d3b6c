"""The optimizer of the style network."""

import torch
from torch import nn

ADAM_LEARNING_RATE = 3e-3
MUON_LEARNING_RATE = 0.03
MOMENTUM = 0.9


class NetworkOptimizer:
    """Muon for the hidden convolutions, and Adam for the other parameters.

    Muon orthogonalizes each update. With Adam alone, a short training only learns a sharpening
    filter. `torch.optim.Muon` takes no convolutions, and its bfloat16 is slow on most CPUs.
    """

    def __init__(self, network: nn.Module) -> None:
        self._parameters = list(network.parameters())
        kernels = [parameter for parameter in self._parameters if parameter.ndim == 4]
        self._momentum_by_kernel = {kernel: torch.zeros_like(kernel) for kernel in kernels[:-1]}
        self._adam = torch.optim.Adam(
            [value for value in self._parameters if value not in self._momentum_by_kernel],
            betas=(MOMENTUM, 0.99),
        )

    @torch.no_grad()
    def apply_gradients(self, rate_factor: float) -> None:
        """Updates the parameters at `rate_factor` times the learning rates; clears gradients."""
        nn.utils.clip_grad_norm_(self._parameters, 1)
        self._adam.param_groups[0]["lr"] = rate_factor * ADAM_LEARNING_RATE
        self._adam.step()
        for kernel, momentum in self._momentum_by_kernel.items():
            assert kernel.grad is not None
            matrix = momentum.lerp_(kernel.grad, 1 - MOMENTUM).flatten(1).double()
            values, vectors = torch.linalg.eigh(matrix @ matrix.T)
            scales = (values.clamp(min=0) + 1e-5 * values[-1] + 1e-30).rsqrt()
            update = (vectors * scales) @ vectors.T @ matrix
            kernel.sub_(rate_factor * MUON_LEARNING_RATE * update.view(kernel.shape))
        for parameter in self._parameters:
            parameter.grad = None
