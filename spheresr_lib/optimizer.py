"""Adam, with Muon (Jordan et al., 2024) as an option for the hidden weight matrices."""

from collections import defaultdict
from collections.abc import Iterable

import torch
from torch import Tensor


def orthogonalised(matrices: Tensor) -> Tensor:
    """Push the singular values of (batch, rows, cols) towards 1, by five Newton-Schulz steps."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalised(matrices.mT).mT
    x = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x


class Muon(torch.optim.Optimizer):
    """Nesterov momentum, orthogonalised and scaled to Adam's usual step size, so that one rate serves both.

    torch's own Muon takes no convolution kernels, and is missing from the oldest torch that we support.
    """

    def __init__(self, weights: Iterable[Tensor], lr: float, weight_decay: float = 0, momentum: float = 0.95) -> None:
        super().__init__(weights, {"lr": lr, "momentum": momentum, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        """Update all weights, those of one shape together."""
        for group in self.param_groups:
            by_shape = defaultdict(list)
            for weight in group["params"]:
                if weight.grad is not None:
                    if not self.state[weight]:
                        self.state[weight]["velocity"] = torch.zeros(weight.shape, device=weight.device)
                    velocity = self.state[weight]["velocity"].lerp_(weight.grad, 1 - group["momentum"])
                    by_shape[weight.shape].append((weight, weight.grad.lerp(velocity, group["momentum"]).flatten(1)))
            for pairs in by_shape.values():
                updates = orthogonalised(torch.stack([update for _, update in pairs]))
                size = group["lr"] * 0.2 * max(updates.shape[1:]) ** 0.5
                for (weight, _), update in zip(pairs, updates, strict=True):
                    weight.mul_(1 - group["lr"] * group["weight_decay"]).sub_(update.reshape(weight.shape), alpha=size)


def optimizers(kind: str, weights: list[Tensor], lr: float, weight_decay: float = 0) -> list[torch.optim.Optimizer]:
    """ "adam" for all weights, or "muon" for the matrices that neither read nor write colours and Adam for the rest."""
    use_muon = {"adam": False, "muon": True}[kind]
    hidden = {weight for weight in weights if use_muon and weight.ndim > 1 and min(weight.shape[:2]) >= 8}
    result: list[torch.optim.Optimizer] = [torch.optim.Adam([w for w in weights if w not in hidden], lr, foreach=True)]
    return result + ([Muon([w for w in weights if w in hidden], lr, weight_decay)] if hidden else [])
