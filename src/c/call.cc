#include "c/call.hh"

#include <algorithm>
#include <cctype>

#include "c/kernel_pointers.hh"
#include "linalg/sized.hh"
#include "ops/general/gebal/call.hh"
#include "passes/run.hh"
#include "runtime/overlap.hh"
#include "select/op.hh"
#include "select/sequence.hh"

namespace batchlas::c {
namespace {

/// Cuts an argument down to some items of the batch.
struct Chunk {
  int64_t first;
  int64_t count;
  int64_t batch;

  void operator()(AnyMatrix* to, const AnyMatrix& whole) const {
    if (whole.given()) *to = whole.items(first, count);
  }
  template <class T>
  void operator()(Span<T>* to, const Span<T>& whole) const {
    const std::size_t each = whole.size() / batch;
    *to = {whole.data() + first * each, count * each};
  }
};

const void* data_of(const AnyMatrix& a) { return a.data; }
const void* data_of(Span<const int32_t> integers) { return integers.data(); }

}  // namespace

void check_size(const char* function, const char* name, int64_t size) {
  if (size < 0 || size > int64_t{1} << 40)
    runtime::reject("{}: {} is {}, but must be from 0 to 2^40", function, name, size);
}

Call::Call(std::size_t op, batchlas_queue queue, DType dtype, int64_t batch, bool listed)
    : op_(*descriptions::all().at(op)),
      queue_(pointee(op_.name.c_str(), "queue", queue).queue),
      dtype_(dtype),
      batch_(batch),
      takes_lists_(listed) {
  size("batch", batch);
}

char Call::flag(std::size_t place, char letter) {
  const descriptions::Parameter& flag = op_.parameter(place);
  const auto capital = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  if (std::ranges::count(flag.choices, capital, &descriptions::Choice::letter) == 0) {
    std::vector<std::string> choices;
    choices.reserve(flag.choices.size());
    for (const auto& [word, known] : flag.choices) choices.push_back(fmt::format("'{}' for {}", known, word));
    const std::string given = std::isprint(static_cast<unsigned char>(letter)) != 0 ? fmt::format("'{}'", letter)
                                                                                    : fmt::format("{:d}", letter);
    runtime::reject("{}: {} is {}; the letters are {}", op_.name, flag.name, given, runtime::join(choices, ", "));
  }
  value(place, capital);
  return capital;
}

AnyMatrix& Call::array(std::size_t place, const void* data, AnyMatrix view) {
  const descriptions::Parameter& parameter = op_.parameter(place);
  auto* const* const either = std::get_if<AnyOperator*>(&places_[place]);
  AnyMatrix& target = either != nullptr ? (*either)->dense : *std::get<AnyMatrix*>(places_[place]);
  view.data = const_cast<void*>(data);
  view.dtype = parameter.real ? real_type(dtype_) : dtype_;
  view.batch = batch_;
  view.read_only = parameter.input;
  const bool is_option = place >= op_.operands.size();
  if (data != nullptr || (!is_option && view.empty())) return target = view;
  if (!is_option && !parameter.optional) runtime::reject("{}: {} is a null pointer", op_.name, parameter.name);
  return target;
}

void Call::add_items(std::size_t place, const void* data, const AnyMatrix& view) {
  AnyMatrix& target = array(place, data, view);
  if (takes_lists_ && target.given()) listed_.push_back({place, &target});
}

void Call::matrix(std::size_t place, const void* data, Shape shape, int64_t ld, int64_t stride) {
  add_items(place, data, {.rows = max(shape.rows, 0), .cols = max(shape.cols, 0), .ld = ld, .stride = stride});
}

void Call::vector(std::size_t place, const void* data, int64_t length, int64_t inc, int64_t stride) {
  length = max(length, 0);
  if (inc < 1) runtime::reject("{}: {} has inc {}, but needs at least 1", op_.name, op_.parameter(place).name, inc);
  add_items(place, data, {.rows = length, .cols = 1, .inc = inc, .ld = length, .stride = stride});
}

void Call::make_complex(std::size_t place) {
  AnyMatrix& array = *std::get<AnyMatrix*>(places_[place]);
  if (array.given()) array.dtype = ops::complex_type(dtype_);
}

void Call::numbers(std::size_t place, const void* data) {
  array(place, data, {.rows = 1, .cols = 1, .ld = 1, .stride = 1});
}

void Call::integers(std::size_t place, const int32_t* data, int64_t length) {
  const std::size_t count = data == nullptr ? 0 : Allocation::size_for(op_.name.c_str(), {length, batch_});
  if (std::holds_alternative<Span<const int32_t>*>(places_[place])) return value(place, Span(data, count));
  value(place, Span(const_cast<int32_t*>(data), count));
}

void Call::sparse(std::size_t place, batchlas_csr a) {
  const char* const name = op_.parameter(place).name.c_str();
  const AnyCsr& matrix = pointee(op_.name.c_str(), name, a).matrix;
  std::holds_alternative<AnyCsr*>(places_[place]) ? value(place, matrix) : value(place, AnyOperator(matrix));
}

void Call::factors(std::size_t place, batchlas_ilu factors) {
  if (factors == nullptr && place >= op_.operands.size()) return;
  value<AnyIlu>(place, pointee(op_.name.c_str(), op_.parameter(place).name.c_str(), factors).factors);
}

void Call::run() {
  if (takes_lists_ && batch_ > 0) return run_listed();
  arguments_->run(queue_, {});
}

void Call::check_listed(const Listed& operand) const {
  const AnyMatrix& a = *operand.view;
  const std::string& name = op_.parameter(operand.place).name;
  if (a.ld < a.rows) runtime::reject("{}: {} has ld {}, but needs at least its {} rows", op_.name, name, a.ld, a.rows);
  if (!runtime::is_addressable(a)) runtime::reject("{}: the size of {} overflows", op_.name, name);
  if (a.empty()) return;
  if (!queue_.is_device_accessible(a.data)) {
    runtime::reject("{}: the pointers to {} are in memory that {} cannot reach", op_.name, name,
                    queue_.device().name());
  }
  if (queue_.device().is_gpu()) return;
  const std::span pointers(static_cast<void* const*>(a.data), static_cast<std::size_t>(batch_));
  if (const auto null = std::ranges::find(pointers, nullptr); null != pointers.end())
    runtime::reject("{}: {}[{}] is a null pointer", op_.name, name, null - pointers.begin());
}

// Kernels walk a batch with one stride, so the items go through scratch, a chunk at a time.
void Call::run_listed() {
  int64_t bytes = 0;
  std::vector<AnyMatrix> lists;
  for (const Listed& operand : listed_) {
    check_listed(operand);
    const AnyMatrix& a = lists.emplace_back(std::exchange(*operand.view, {}));
    bytes += static_cast<int64_t>(Allocation::size_for(op_.name.c_str(), {a.rows, a.cols, size_of(a.dtype), 64}) / 64);
  }
  std::vector<std::function<void(const Chunk&)>> cuts;
  for (std::size_t index = 0; index < places_.size(); ++index) {
    const auto add_cut = [&]<class T>(T* to) {
      if constexpr (std::is_invocable_v<Chunk, T*, T>) {
        if (const void* data = data_of(*to); data != nullptr && !queue_.is_device_accessible(data)) {
          runtime::reject("{}: {} is in memory that {} cannot reach", op_.name, op_.parameter(index).name,
                          queue_.device().name());
        }
        cuts.emplace_back([to, whole = *to](const Chunk& chunk) { chunk(to, whole); });
      }
    };
    std::visit(add_cut, places_[index]);
  }
  const select::Sequence::Body body = [&](select::Context& context) {
    select::for_each_chunk(context, batch_, linalg::items_at_once(queue_, bytes), [&](int64_t first, int64_t count) {
      for (const auto& cut : cuts) cut({first, count, batch_});
      std::vector<MoveListed> moves;
      for (std::size_t index = 0; index < lists.size(); ++index) {
        AnyMatrix list = lists[index];
        if (!list.empty()) list.data = static_cast<char*>(list.data) + first * sizeof(void*);
        *listed_[index].view = context.scratch(list.dtype, list.rows, list.cols, count);
        passes::run_pass(context, moves.emplace_back(MoveListed{list, *listed_[index].view, true}));
      }
      arguments_->run(queue_, {});
      for (const MoveListed& move : moves) {
        if (!move.listed.read_only) passes::run_pass(context, MoveListed{move.listed, move.batch, false});
      }
    });
  };
  select::Sequence(op_.name.c_str(), queue_, body).run({});
}

}  // namespace batchlas::c
