"""Fits many Gaussian processes at once with GPyTorch, and predicts with each."""

from collections.abc import Callable

import gpytorch
import torch

SIZE = 2048
"""Processes, of 96 points each."""


class Process(gpytorch.models.ExactGP):  # type: ignore[misc]
    def __init__(self, x: torch.Tensor, y: torch.Tensor) -> None:
        batch = x.shape[:1]
        super().__init__(x, y, gpytorch.likelihoods.GaussianLikelihood(batch_shape=batch))
        self.mean = gpytorch.means.ConstantMean(batch_shape=batch)
        self.kernel = gpytorch.kernels.ScaleKernel(gpytorch.kernels.RBFKernel(batch_shape=batch), batch_shape=batch)

    def forward(self, x: torch.Tensor) -> gpytorch.distributions.MultivariateNormal:
        return gpytorch.distributions.MultivariateNormal(self.mean(x), self.kernel(x))


def prepare(size: int, device: str) -> Callable[[], torch.Tensor]:
    torch.manual_seed(0)
    x = 4 * torch.rand(size, 96, 1, device=device)
    y = (x[..., 0] * (1 + torch.rand(size, 1, device=device))).sin() + 0.2 * torch.randn(size, 96, device=device)

    def fit() -> torch.Tensor:
        model = Process(x, y).to(device)
        likelihood = gpytorch.mlls.ExactMarginalLogLikelihood(model.likelihood, model)
        optimiser = torch.optim.SGD(model.parameters(), lr=1)
        for _ in range(10):
            optimiser.zero_grad()
            (-likelihood(model(x), y).sum()).backward()
            optimiser.step()
        with torch.no_grad():
            return model.eval()(torch.linspace(0, 4, 16, device=device)[:, None]).mean

    return fit


if __name__ == "__main__":
    print(prepare(SIZE, "cuda" if torch.cuda.is_available() else "cpu")()[0])
