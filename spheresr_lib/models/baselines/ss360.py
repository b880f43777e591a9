"""360-SS (Ozcinar et al., MMSP 2019): a short SRResNet, trained against a PatchGAN critic and for WS-SSIM."""

from torch import nn

from spheresr_lib.models.baselines.srresnet import SRResNet


class SS360(SRResNet):
    loss = "l1"

    def __init__(self, scale: int = 8, width: int = 64, blocks: int = 5, skip: bool = True) -> None:
        super().__init__(scale, width, blocks, skip)


def patch_critic(width: int) -> nn.Sequential:
    """A logit for each patch of 70 x 70 pixels: is it real?"""
    layers: list[nn.Module] = [nn.Conv2d(3, width, 4, 2, 1), nn.LeakyReLU(0.2)]
    for size, stride in ((width, 2), (2 * width, 2), (4 * width, 1)):
        layers += [nn.Conv2d(size, 2 * size, 4, stride, 1), nn.GroupNorm(1, 2 * size), nn.LeakyReLU(0.2)]
    return nn.Sequential(*layers, nn.Conv2d(8 * width, 1, 4, 1, 1))
