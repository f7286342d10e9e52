// A user's own kernel, which assembles a covariance matrix for each query and solves with it, all in shared memory. The
// same source builds for CUDA, HIP, SYCL and the emulator.
//
// It predicts a Gaussian process from the 12 samples around each query. The covariance is exp(−|x − y|), whose
// process is Markov: only the two nearest samples count, and that gives a closed form to check against.
#include <algorithm>
#include <batchlas/batchlas.hh>
#include <batchlas/device.hh>
#include <cmath>
#include <iostream>

using namespace batchlas;

struct Predict {
  static constexpr int neighbours = 12;
  using Team = gpu::Team<4>;
  struct Share {
    device::Room<double, neighbours, Team> room;
    double weights[neighbours];
  };
  static constexpr int max_threads = 64;
  static constexpr int teams = max_threads / 4;

  double* places;
  double* samples;
  double* predictions;  ///< At the middle of the neighbourhood that starts at each sample.
  int64_t queries;

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    const Team team = block.team<4>();
    Share& share = block.shared<Share>()[team.index()];
    // A team beyond the last query must keep in step with its neighbours, so it repeats that query.
    const int64_t own = block.index() * teams + team.index();
    const int64_t query = gpu::min(own, queries - 1);
    const double* const x = places + query;
    const double target = (x[neighbours / 2 - 1] + x[neighbours / 2]) / 2;

    const device::View<double> covariance = share.room.matrix(neighbours);
    const device::View<double> weights{share.weights, neighbours};
    device::assemble(team, covariance, [&](int i, int j) { return gpu::exp(-gpu::abs(x[i] - x[j])); });
    device::assemble(team, weights, [&](int i, int) { return gpu::exp(-gpu::abs(x[i] - target)); });
    device::posv(team, share.room, covariance, weights);
    const double prediction = device::dot(team, weights, {samples + query, neighbours});
    if (team.lane() == 0 && own < queries) predictions[own] = prediction;
  }
};

int main(int argc, char** argv) try {
  const Device device =
      argc > 1 ? Device(argv[1]) : Device::list().at(std::min<std::size_t>(1, Device::list().size() - 1));
  if (!device.is_gpu()) {
    std::cerr << "There is no device that runs GPU kernels.\n";
    return 77;
  }
  const Queue queue(device);
  constexpr int64_t queries = 1001;
  std::vector<double> x(queries + Predict::neighbours - 1);
  std::vector<double> y(x.size());
  for (std::size_t i = 0; i < x.size(); ++i) {
    x[i] = 0.3 * (static_cast<double>(i) + 0.4 * std::sin(i));
    y[i] = std::cos(x[i]);
  }
  const auto places = Buffer<double>::from_host(queue, x);
  const auto samples = Buffer<double>::from_host(queue, y);
  const Buffer<double> predictions(queue, queries);

  const gpu::Grid grid{.blocks = (queries + Predict::teams - 1) / Predict::teams,
                       .threads = Predict::max_threads,
                       .shared_bytes = Predict::teams * sizeof(Predict::Share)};
  gpu::launch(queue, grid, Predict{places.data(), samples.data(), predictions.data(), queries});

  int wrong = 0;
  std::size_t right = Predict::neighbours / 2;
  for (const double prediction : predictions.to_host()) {
    const double exact = (y[right - 1] + y[right]) / (2 * std::cosh((x[right] - x[right - 1]) / 2));
    wrong += std::abs(prediction - exact) < 1e-13 ? 0 : 1;
    ++right;
  }
  std::cout << queries << " predictions on " << device.name() << ", of which " << wrong << " miss the closed form\n";
  return wrong == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
