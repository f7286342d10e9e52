// A batch over a cluster: each MPI rank takes a device of its node and a share of the items, and rank 0 gathers the
// results. The items are chains of atoms whose bonds grow stronger along the batch, and have a closed form.
//
// usage: mpiexec -n RANKS mpi_chains [ITEMS]
#include <mpi.h>

#include <algorithm>
#include <batchlas/batchlas.hh>
#include <cmath>
#include <iostream>
#include <numbers>

using namespace batchlas;

namespace {

constexpr int order = 16;

double bond(int item, int items) { return 1 + static_cast<double>(item) / items; }

/// The ranks of a node take its GPUs in turn.
Device device_of_this_rank() {
  MPI_Comm node{};
  int place = 0;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  MPI_Comm_rank(node, &place);
  MPI_Comm_free(&node);
  const Device usual = Device::default_device();
  if (!usual.is_gpu()) return usual;
  std::vector<Device> alike = Device::list();
  std::erase_if(alike, [&](const Device& device) { return device.model() != usual.model(); });
  return alike[place % alike.size()];
}

/// The lowest level of each item of a share, or NaN where it failed.
std::vector<double> lowest_levels(Queue& queue, int first, int count, int items) {
  std::vector<double> chains(std::size_t{order} * order * count);
  const MatrixView<double> host(chains.data(), order, order, count);
  for (int item = 0; item < count; ++item) {
    for (int i = 1; i < order; ++i) host(i, i - 1, item) = -bond(first + item, items);
  }
  const std::vector<double> levels = linalg::eigvalsh(queue, Matrix<double>::from_host(queue, host)).to_host();
  std::vector<double> lowest(count);
  for (std::size_t item = 0; item < lowest.size(); ++item) lowest[item] = levels[item * order];
  return lowest;
}

int run(int items) {
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  std::vector<int> firsts(ranks);
  std::vector<int> counts(ranks);
  for (int r = 0; r < ranks; ++r) {
    firsts[r] = r * (items / ranks) + std::min(r, items % ranks);
    counts[r] = items / ranks + (r < items % ranks ? 1 : 0);
  }

  Queue queue(device_of_this_rank());
  const std::vector<double> share = lowest_levels(queue, firsts[rank], counts[rank], items);
  std::vector<double> all(rank == 0 ? items : 0);
  MPI_Gatherv(share.data(), counts[rank], MPI_DOUBLE, all.data(), counts.data(), firsts.data(), MPI_DOUBLE, 0,
              MPI_COMM_WORLD);
  if (rank != 0) return 0;

  for (int item = 0; item < items; ++item) {
    if (std::abs(all[item] + 2 * bond(item, items) * std::cos(std::numbers::pi / (order + 1))) < 1e-13) continue;
    std::cerr << "Item " << item << " misses the closed form.\n";
    return 1;
  }
  std::cout << items << " chains on " << ranks << " ranks match the closed form; rank 0 used " << queue.device().name()
            << '\n';
  return 0;
}

}  // namespace

int main(int argc, char** argv) try {
  int support = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &support);  // The CPU back end has threads.
  const std::string items = argc > 1 ? argv[1] : "100000";
  if (items.empty() || items.size() > 9 || items.find_first_not_of("0123456789") != std::string::npos) {
    throw std::invalid_argument("ITEMS is '" + items + "'; it must be a count below 1000000000");
  }
  const int status = run(std::stoi(items));
  MPI_Finalize();
  return status;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return MPI_Abort(MPI_COMM_WORLD, 1);  // The other ranks would wait for this one.
}
