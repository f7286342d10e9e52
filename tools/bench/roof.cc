#include "bench/roof.hh"

#include <algorithm>
#include <cstring>

#include "bench/peers/peers.hh"
#include "cases/inputs.hh"
#include "runtime/text.hh"

namespace batchlas::tools {
namespace {

double least_ns(Stopwatch& stopwatch, const std::function<void()>& work) {
  double least = stopwatch.time(work).seconds;
  for (int run = 0; run < 5; ++run) least = std::min(least, stopwatch.time(work).seconds);
  return 1e9 * least;
}

/// Random real numbers: zeros would draw less power, and so let the clock run faster.
Allocation random_memory(const Queue& queue, DType dtype, std::size_t bytes) {
  std::vector<std::byte> sample(65521 * size_of(dtype));
  cases::generate({"A", dtype, 65521, 1}, AnyMatrix::packed(sample.data(), dtype, 65521, 1, 1), 1);
  Allocation memory(queue, bytes);
  auto* data = static_cast<std::byte*>(memory.data());
  queue.copy_bytes(data, sample.data(), std::min(bytes, sample.size()));
  for (std::size_t done = sample.size(); done < bytes; done *= 2) {
    queue.copy_bytes(data + done, data, std::min(done, bytes - done));
  }
  queue.wait();
  return memory;
}

/// Counts the bytes read and the bytes written.
double copy_speed(Stopwatch& stopwatch, int64_t bytes) {
  const Queue& queue = stopwatch.queue();
  const Allocation memory = random_memory(queue, DType::F32, 2 * bytes);
  auto* data = static_cast<std::byte*>(memory.data());
  const auto copy = [&](int, int64_t first, int64_t count) {
    queue.copy_bytes(data + bytes + first, data + first, count);
  };
  return 2.0 * static_cast<double>(bytes) /
         least_ns(stopwatch, [&] { queue.device().is_gpu() ? copy(0, 0, bytes) : on_each_thread(bytes, copy); });
}

/// 0 if no peer multiplies.
double product_speed(Stopwatch& stopwatch, DType dtype) {
  const Queue& queue = stopwatch.queue();
  const bool gpu = queue.device().is_gpu();
  const cases::Problem problem(cases::find("gemm"), dtype, gpu ? 4096 : 512, gpu ? 1 : queue.device().compute_units());
  std::vector<Peer> peers = peers_for(queue.device(), problem);
  // Interleaving is for tiny matrices.
  std::erase_if(peers, [](const Peer& peer) { return peer.name.ends_with("compact"); });
  if (peers.empty()) return 0;
  cases::Operands operands(problem);
  std::vector<Allocation> memory;
  for (cases::Operand& operand : operands) {
    const std::size_t bytes = operand.matrix.stride * problem.batch * size_of(dtype);
    operand.matrix.data = memory.emplace_back(random_memory(queue, dtype, bytes)).data();
  }
  double best = 0;
  for (const Peer& peer : peers) {
    attempt(queue, peer.name, [&] {
      const double ns = least_ns(stopwatch, peer.prepare(queue, problem, operands));
      best = std::max(best, problem.flops() * static_cast<double>(problem.batch) / ns);
    });
  }
  return best;
}

}  // namespace

Roof::Roof(Stopwatch& stopwatch, int64_t bytes, const std::vector<DType>& types)
    : bytes_per_ns_(copy_speed(stopwatch, std::max<int64_t>(bytes, 1))) {
  for (const DType real : {DType::F32, DType::F64}) {
    if (std::ranges::none_of(types, [&](DType type) { return real_type(type) == real; })) continue;
    if (const double speed = product_speed(stopwatch, real); speed > 0) flops_per_ns_[real] = speed;
  }
}

double Roof::ns(const cases::Problem& problem) const {
  const auto peak = flops_per_ns_.find(real_type(problem.dtype));
  return std::max(problem.bytes() / bytes_per_ns_, peak == flops_per_ns_.end() ? 0 : problem.flops() / peak->second);
}

std::string Roof::describe() const {
  std::string text = fmt::format("copy {} GB/s", figure(bytes_per_ns_));
  for (const auto& [type, speed] : flops_per_ns_) {
    text += fmt::format(", {} product {} GFLOP/s", to_string(type), figure(speed));
  }
  return flops_per_ns_.empty() ? text + ", with no peer to measure the arithmetic by" : text;
}

}  // namespace batchlas::tools
