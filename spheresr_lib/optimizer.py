"""Adam, with Muon (Jordan et al., 2024) or SOAP (Vyas et al., 2024) as options for the hidden weight matrices."""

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

    torch's own Muon takes no convolution kernels.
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


class Soap(torch.optim.Optimizer):
    """Adam in the eigenbases of the gradient's left and right covariances, which are refreshed now and then."""

    MOMENTUM, MEMORY, EVERY = 0.95, 0.99, 20

    def __init__(self, weights: Iterable[Tensor], lr: float, weight_decay: float = 0) -> None:
        super().__init__(weights, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        """Update all weights."""
        for group in self.param_groups:
            for weight in (weight for weight in group["params"] if weight.grad is not None):
                update = self._direction(weight.grad.flatten(1), self.state[weight]).view(weight.shape)
                weight.mul_(1 - group["lr"] * group["weight_decay"]).sub_(update, alpha=group["lr"])

    def _direction(self, gradient: Tensor, state: dict[str, Tensor]) -> Tensor:
        if not state:
            state |= {"step": torch.zeros(()), "mean": gradient * 0, "square": gradient * 0}
        step = int(state["step"].add_(1))
        for axis, (side, g) in enumerate((("left", gradient), ("right", gradient.T))):
            if step == 1:
                state[f"{side}_covariance"] = g @ g.T
                state[side] = torch.linalg.eigh(g.double() @ g.double().T)[1].flip(1).to(g).contiguous()
            covariance = state[f"{side}_covariance"].addmm_(g, g.T, beta=self.MEMORY, alpha=1 - self.MEMORY)
            if 1 < step <= 10 or step % self.EVERY == 0:  # one step of power iteration, largest eigenvalue first
                product = covariance @ state[side]
                order = (product * state[side]).sum(0).argsort(descending=True)
                state["square"] = state["square"].index_select(axis, order)
                state[side] = torch.linalg.qr(product[:, order])[0].contiguous()
        state["mean"].lerp_(gradient, 1 - self.MOMENTUM)
        turned, mean = state["left"].T @ torch.stack([gradient, state["mean"]]) @ state["right"]
        square = state["square"].lerp_(turned.square(), 1 - self.MEMORY) / (1 - self.MEMORY**step)
        # The first few bases turn quickly, which can leave a direction with momentum and next to no variance.
        update = (mean / (1 - self.MOMENTUM**step) / (square.sqrt() + 1e-9)).clamp_(-2, 2)
        return state["left"] @ update @ state["right"].T


def optimizers(kind: str, weights: list[Tensor], lr: float, weight_decay: float = 0) -> list[torch.optim.Optimizer]:
    """ "muon" or "soap" for the matrices with 8 or more channels each way, and Adam for the rest; or "adam" for all."""
    hidden = {weight for weight in weights if kind != "adam" and weight.ndim > 1 and min(weight.shape[:2]) >= 8}
    result: list[torch.optim.Optimizer] = [torch.optim.Adam([w for w in weights if w not in hidden], lr, foreach=True)]
    if hidden:
        result.append({"muon": Muon, "soap": Soap}[kind]([w for w in weights if w in hidden], lr, weight_decay))
    return result
