"""Samples the length scale and the noise that many short time series share, with NumPyro's Hamiltonian Monte Carlo."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
from numpyro import distributions, infer

SIZE = 4096
"""Series, each observed at 32 times of its own."""


def model(times: jax.Array, values: jax.Array) -> None:
    length = numpyro.sample("length", distributions.LogNormal())
    noise = numpyro.sample("noise", distributions.LogNormal())
    gaps = times[:, :, None] - times[:, None, :]
    covariance = jnp.exp(-0.5 * (gaps / length) ** 2) + noise**2 * jnp.eye(times.shape[1])
    with numpyro.plate("series", len(times)):
        numpyro.sample("values", distributions.MultivariateNormal(covariance_matrix=covariance), obs=values)


def prepare(size: int, device: str) -> Callable[[], jax.Array]:
    jax.config.update("jax_default_device", jax.devices(device)[0])
    generator = np.random.default_rng(0)
    times = generator.uniform(0, 6, (size, 32))
    values = np.sin(times + generator.uniform(0, 6, (size, 1))) + 0.3 * generator.standard_normal(times.shape)
    data = jnp.asarray(times), jnp.asarray(values)
    kernel = infer.HMC(
        model,
        step_size=0.3 / np.sqrt(times.size),
        adapt_step_size=False,
        adapt_mass_matrix=False,
        num_steps=8,
        trajectory_length=None,
        init_strategy=infer.init_to_value(values={"length": 2.0, "noise": 0.3}),
    )
    start = jax.jit(lambda data: kernel.init(jax.random.key(0), 0, model_args=data))(data)

    @jax.jit  # type: ignore[misc]
    def chain(state: Any, data: tuple[jax.Array, jax.Array]) -> jax.Array:
        def step(state: Any, _: None) -> tuple[Any, jax.Array]:
            state = kernel.sample(state, data, {})
            return state, jnp.exp(jnp.stack([state.z["length"], state.z["noise"]]))

        return jax.lax.scan(step, state, length=10)[1]

    return lambda: chain(start, data).block_until_ready()


if __name__ == "__main__":
    print(prepare(SIZE, "cpu" if jax.default_backend() == "cpu" else "cuda")().mean(0))
