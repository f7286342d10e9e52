// Hückel spectra: the levels of a conjugated molecule are the eigenvalues of its graph's adjacency matrix.
#include <map>
#include <numeric>
#include <random>
#include <span>
#include <utility>

#include "arguments.hh"
#include "graph_file.hh"
#include "spectra.hh"

namespace huckel {
namespace {

using namespace batchlas;

/// A file's graphs are solved in batches of at most this size, or one at a time.
constexpr int64_t batch_bytes = int64_t{512} << 20;

/// The system would grant more memory than there is, and end the program when it came to use it.
void require_memory(const Device& device, int64_t matrix_bytes, const std::string& what) {
  for (const Device& holder : {Device("cpu"), device}) {
    // The matrices and their orbitals are held both on the host and on the device.
    const int64_t needed = (device.is_gpu() ? 2 : 4) * matrix_bytes;
    if (std::cmp_less_equal(needed, holder.memory_bytes())) continue;
    throw std::runtime_error(what + " needs " + std::to_string(needed >> 20) + " MiB on " + holder.name() +
                             ", which has " + std::to_string(holder.memory_bytes() >> 20));
  }
}

/// Molecule 0 is unperturbed. In the others every bond's strength is off by up to 10%.
template <class T>
void run_c60(Queue& queue, int64_t batch) {
  const Graph c60 = buckminsterfullerene();
  const auto matrices = Matrix<T>::Zeros(Queue(Device("cpu")), c60.atoms, c60.atoms, batch);
  std::mt19937 generator(60);
  std::uniform_real_distribution<T> perturbed(0.9, 1.1);
  for (int64_t item = 0; item < batch; ++item) {
    write_matrix(c60, &matrices(0, 0, item), [&] { return item == 0 ? 1 : perturbed(generator); });
  }
  const Vector<T> levels = solve_and_report(queue, matrices, stdout);
  const double homo = levels(c60.atoms / 2);
  const double lumo = levels(c60.atoms / 2 - 1);
  constexpr double known_homo = 0.6180;
  constexpr double known_lumo = -0.1386;
  std::printf("  unperturbed C60 HOMO %.4f, LUMO %.4f (known: %.4f, %.4f)\n", homo, lumo, known_homo, known_lumo);
  if (!(std::hypot(homo - known_homo, lumo - known_lumo) < 1e-4)) throw std::runtime_error("these levels are wrong");
}

struct Summary {
  double gap;
  double energy;
};

Summary summarise(VectorView<const double> levels) {
  const double* middle = levels.data() + levels.size() / 2;
  return {middle[0] - middle[-1], 2 * std::accumulate(middle, levels.data() + levels.size(), 0.0)};
}

/// The graphs with these indices have one size. Only the first batch of them is timed and reported.
void summarise_graphs(Queue& queue, const std::vector<Graph>& graphs, std::span<const std::size_t> indices,
                      std::vector<Summary>& summaries) {
  const int64_t atoms = graphs[indices.front()].atoms;
  const int64_t item_bytes = atoms * atoms * int64_t{sizeof(double)};
  const int64_t most = std::clamp<int64_t>(batch_bytes / item_bytes, 1, std::ssize(indices));
  require_memory(queue.device(), most * item_bytes, "a batch");
  for (int64_t first = 0; first < std::ssize(indices); first += most) {
    const auto batch = indices.subspan(first, std::min(most, std::ssize(indices) - first));
    const auto matrices = Matrix<double>::Zeros(Queue(Device("cpu")), atoms, atoms, std::ssize(batch));
    for (int64_t item = 0; item < matrices.batch(); ++item) {
      write_matrix(graphs[batch[item]], &matrices(0, 0, item), [] { return 1; });
    }
    const Vector<double> levels = first == 0 ? solve_and_report(queue, matrices, stderr) : solve(queue, matrices);
    for (int64_t item = 0; item < levels.batch(); ++item) summaries[batch[item]] = summarise(levels.batch_item(item));
  }
}

void run_graphs(Queue& queue, const std::vector<Graph>& graphs) {
  std::map<int, std::vector<std::size_t>> by_size;
  for (std::size_t index = 0; index < graphs.size(); ++index) by_size[graphs[index].atoms].push_back(index);
  std::vector<Summary> summaries(graphs.size());
  for (const auto& [atoms, indices] : by_size) {
    try {
      summarise_graphs(queue, graphs, indices, summaries);
    } catch (const std::exception& error) {
      throw std::runtime_error("graph " + std::to_string(indices.front()) + " and any others of " +
                               std::to_string(atoms) + " atoms: " + error.what());
    }
  }
  std::puts("index,gap,energy");
  for (std::size_t index = 0; index < graphs.size(); ++index) {
    std::printf("%zu,%.10f,%.10f\n", index, summaries[index].gap, summaries[index].energy);
  }
}

void run(const Arguments& arguments) {
  const auto graphs = arguments.file ? read_graphs(*arguments.file) : std::vector<Graph>();
  Queue queue(arguments.device ? Device(*arguments.device) : Device::default_device());
  std::fprintf(arguments.file ? stderr : stdout, "Device %s\n", queue.device().description().c_str());
  if (arguments.file) {
    run_graphs(queue, graphs);
  } else {
    const int64_t batch = arguments.batch.value_or(queue.device().is_gpu() ? 20'000 : 4'096);
    require_memory(queue.device(), batch * 60 * 60 * int64_t{sizeof(double)}, "a batch of " + std::to_string(batch));
    run_c60<float>(queue, batch);
    run_c60<double>(queue, batch);
  }
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) throw std::runtime_error("could not write the results");
}

}  // namespace
}  // namespace huckel

int main(int count, char** words) { return huckel::run_program(count, words, huckel::run); }
