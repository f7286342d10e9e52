#include "cases/instance.hh"

#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <utility>

#include "batchlas/errors.hh"
#include "batchlas/verify.hh"
#include "cases/inputs.hh"
#include "cases/projection.hh"
#include "runtime/text.hh"

namespace batchlas::cases {
namespace {

/// Whether the largest operand has more elements than this in an item.
bool exceeds(const Problem& problem, int64_t elements) {
  return std::ranges::any_of(Operands(problem), [&](const Operand& operand) {
    return static_cast<double>(operand.rows) * static_cast<double>(operand.cols) > static_cast<double>(elements);
  });
}

/// How many items are distinct: a prime, so that they do not fall in step with warps or SIMD packs, and few enough to
/// be made in about a millisecond.
int64_t period_of(const Problem& problem) {
  const int64_t affordable = problem.batch_filling(53'248 * size_of(problem.dtype));
  for (const int64_t prime : {509, 127, 61, 31, 13}) {
    if (prime <= affordable) return prime;
  }
  return 3;
}

std::size_t aligned(std::size_t bytes) { return (bytes + 255) / 256 * 256; }

std::size_t bytes_of(const AnyMatrix& matrix, int64_t items) {
  const AnyMatrix columns = matrix.inc == 1 ? matrix : matrix.transposed();
  const int64_t stored = matrix.stride == 0 ? 1 : items;
  return Allocation::size_for("a problem", {columns.ld, columns.cols, stored, size_of(matrix.dtype)});
}

/// Fills one large item as `generate` does. Many cells of many ops have the same inputs, so they are remembered.
void generate_once(const Operand& operand, const AnyMatrix& host, uint64_t seed, std::vector<std::byte>& bytes) {
  constexpr std::size_t most_bytes = std::size_t{2} << 30;
  thread_local std::unordered_map<std::string, std::vector<std::byte>> known;
  thread_local std::size_t known_bytes = 0;
  const std::string key =
      fmt::format("{} {} {}x{} {} {} {} {} {}", operand.name, to_string(host.dtype), host.rows, host.cols, host.inc,
                  host.ld, static_cast<int>(operand.structure), operand.reads == Part::All, seed);
  if (const auto found = known.find(key); found != known.end())
    return void(std::ranges::copy(found->second, bytes.begin()));
  generate(operand, host, seed);
  known_bytes += bytes.size();
  if (known_bytes > most_bytes) {
    known.clear();
    known_bytes = bytes.size();
  }
  known[key] = bytes;
}

/// Judging a large item takes longer than timing it, and many routes and batches give the same bits. So verdicts
/// are remembered by a hash of its operands. With a `quick_seed`, that and the problem decide the inputs.
double residual_of(const Problem& single, const Operands& before, const Operands& after,
                   std::optional<uint64_t> quick_seed) {
  thread_local std::unordered_map<std::string, double> known;
  std::string key = fmt::format("{} {}", single.describe(), single.spot_check);
  if (quick_seed) key += fmt::format(" {}", *quick_seed);
  const auto add = [&](const AnyMatrix& a) {
    const std::string_view bytes(static_cast<const char*>(a.data), bytes_of(a, 1));
    key += fmt::format(" {}x{}:{:x}", a.rows, a.cols, std::hash<std::string_view>{}(bytes));
  };
  for (const Operand& operand : before) {
    if (operand.reads != Part::None && !quick_seed) add(operand.matrix);
    if (operand.writes != Part::None) add(after[operand.name]);
  }
  if (known.size() > 50'000) known.clear();
  if (const auto found = known.find(key); found != known.end()) return found->second;
  const std::optional<double> projected = quick_seed ? projected_residual(single, before, after) : std::nullopt;
  return known[key] = projected ? *projected : single.op().residuals(single, before, after).front();
}

}  // namespace

Instance::Instance(const Queue& queue, const Problem& problem, uint64_t seed, Care care)
    : queue_(queue),
      problem_(problem),
      operands_(problem),
      seed_(seed),
      quick_(care == Care::Quick && !problem.ragged() && exceeds(problem, 1 << 15)),
      period_(quick_ ? 1 : period_of(problem)) {
  const int64_t distinct = std::min(problem.batch, period_);
  std::size_t total =
      problem.ragged() ? aligned(Allocation::size_for("a problem", {problem.batch, 4, sizeof(int32_t)})) : 0;
  for (const Operand& operand : operands_) {
    total += aligned(bytes_of(operand.matrix, problem.batch)) + aligned(bytes_of(operand.matrix, distinct));
    // A host that overcommits would grant more than it has.
    if (std::cmp_greater(total, queue.device().memory_bytes())) throw OutOfMemory(total, queue.device().name().c_str());
  }
  memory_ = queue.workspace(total);

  std::byte* unused = memory_.data();
  const auto take = [&](std::size_t bytes) { return std::exchange(unused, unused + aligned(bytes)); };
  Operands inputs(problem);
  storage_.reserve(inputs.end() - inputs.begin());
  for (auto on_host = inputs.begin(); Operand & operand : operands_) {
    Storage& storage = storage_.emplace_back();
    operand.matrix.data = take(bytes_of(operand.matrix, problem.batch));

    AnyMatrix host = operand.matrix.items(0, operand.name == problem.shared ? 1 : distinct);
    const std::byte nan_or_zero{static_cast<uint8_t>(operand.dtype == DType::I32 ? 0 : 0xff)};
    storage.host.assign(bytes_of(host, distinct), nan_or_zero);
    host.data = storage.host.data();
    if (operand.reads != Part::None)
      quick_ ? generate_once(operand, host, seed, storage.host) : generate(operand, host, seed);
    impose_spectrum(problem, operand, host, seed);
    // Ragged items of many orders share these inputs, so theirs exchange nothing.
    for (int64_t item = 0; operand.structure == Structure::Pivots && item < distinct; ++item)
      fit_pivots(problem, host, item, problem.ragged() ? 0 : operand.rows);
    storage.distinct = take(storage.host.size());
    (on_host++)->matrix = host;
  }
  for (int64_t item = 0; problem.op().derive != nullptr && item < distinct; ++item)
    problem.op().derive(problem, inputs.item(item));
  for (const Storage& storage : storage_) queue.copy_bytes(storage.distinct, storage.host.data(), storage.host.size());
  const ActiveSizes sizes(problem, [](int64_t item) { return item; });
  if (!sizes.lists().empty()) {
    const std::size_t bytes = sizes.lists().size() * sizeof(int32_t);
    std::byte* const lists = take(bytes);
    queue.copy_bytes(lists, sizes.lists().data(), bytes);
    queue.wait();
    sizes.attach(operands_, reinterpret_cast<const int32_t*>(lists));
  }
  call_ = problem.op().bind(problem_, operands_);
  reset();
}

void Instance::replicate(const Operand& operand, const Storage& storage) {
  auto* data = static_cast<std::byte*>(operand.matrix.data);
  const std::size_t total = bytes_of(operand.matrix, problem_.batch);
  queue_.copy_bytes(data, storage.distinct, storage.host.size());
  for (std::size_t done = storage.host.size(); done < total; done *= 2) {
    queue_.copy_bytes(data + done, data, std::min(done, total - done));
  }
}

void Instance::restore() {
  for (auto storage = storage_.begin(); const Operand& operand : operands_) {
    if (operand.reads != Part::None && operand.writes != Part::None) replicate(operand, *storage);
    ++storage;
  }
}

void Instance::reset() {
  for (auto storage = storage_.begin(); const Operand& operand : operands_) replicate(operand, *storage++);
}

Check Instance::check(int64_t items) {
  Problem sample = problem_;
  sample.batch = std::min(quick_ && exceeds(problem_, 1 << 19) ? 1 : std::max<int64_t>(items, 2), problem_.batch);
  sample.spot_check = items != every_item;
  const auto item_at = [&](int64_t index) {
    if (sample.batch == 1) return problem_.batch - 1;
    return sample.batch == problem_.batch ? index : index * (problem_.batch - 1) / (sample.batch - 1);
  };

  for (auto storage = storage_.begin(); const Operand& operand : operands_) {
    const std::size_t bytes = operand.writes == Part::None ? 0 : bytes_of(operand.matrix, 1);
    storage->found.resize(bytes * sample.batch);
    for (int64_t k = 0; k < sample.batch; ++k)
      queue_.copy_bytes(storage->found.data() + k * bytes, operand.matrix.items(item_at(k), 1).data, bytes);
    ++storage;
  }
  queue_.wait();

  Operands shapes(sample);
  const ActiveSizes sizes(sample, item_at);
  sizes.attach(shapes, sizes.lists().data());
  const auto on_host = [&](int64_t k, bool after) {
    Operands item = shapes.item(k);
    for (std::size_t index = 0; index < storage_.size(); ++index) {
      Storage& storage = storage_[index];
      const Operand& operand = operands_.begin()[index];
      const std::size_t bytes = bytes_of(operand.matrix, 1);
      const int64_t source = operand.name == problem_.shared ? 0 : item_at(k) % period_;
      item.begin()[index].matrix.data =
          after && !storage.found.empty() ? storage.found.data() + k * bytes : storage.host.data() + source * bytes;
    }
    return item;
  };

  Problem single = sample;
  single.batch = 1;
  Check check;
  for (int64_t k = 0; k < sample.batch; ++k) {
    const Operands after = on_host(k, true);
    if (const Span<int32_t> info = after.integers("info"); !info.empty() && *info.data() != 0) {
      return {INFINITY, fmt::format("item {} has info {}", item_at(k), *info.data())};
    }
    const double residual = residual_of(single, on_host(k, false), after, quick_ ? std::optional(seed_) : std::nullopt);
    if (residual <= check.residual) continue;
    check.residual = residual;
    if (!verify::passes(check.residual)) {
      check.failure = fmt::format("item {} has the scaled residual {:.3g}", item_at(k), check.residual);
    }
  }
  return check;
}

}  // namespace batchlas::cases
